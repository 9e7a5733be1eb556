#pragma once

#include <act/core/issuer.hpp>
#include <act/rpc/detail/payload.hpp>

namespace act::rpc::detail {

/// Gives a caller the results of a call that was made on its behalf, as `value`s.
class result_relay {
public:
    explicit result_relay(const result_reader& result) noexcept : result_{result} {}

    [[nodiscard]] const result_reader& reader() const noexcept { return result_; }
    [[nodiscard]] bool is_streaming() const noexcept { return is_streaming_; }

    /// Pauses the call of `item` while `caller` is behind. False if `caller` wants no more. This
    /// object and `loop` must stay in place until `caller` has ended.
    [[nodiscard]] bool pass_item(const issuer& loop, const event<value>& item, any_ticket& caller);
    void pass_result(const value& result, any_ticket& caller) const;

private:
    result_reader result_;
    /// What the items count for that the caller has yet to begin on.
    std::size_t unread_ = 0;
    bool is_streaming_ = false;
};

} // namespace act::rpc::detail

#pragma once

#include <act/proactor/initiator.hpp>
#include <act/rpc/value.hpp>

#include <deque>
#include <optional>
#include <string_view>

namespace act::rpc::detail {

[[nodiscard]] act::error call_has_ended();

/// The receiving end of a stream, without its type: it holds the items that nobody has asked for.
/// Whoever feeds it bounds them. It belongs to the loop's thread, and runs no user's code.
class item_reader {
public:
    /// Completes `waiting` with an item, or with the stream's end if that is null. It throws if the
    /// item does not fit.
    using deliver = void (*)(const value_view* item, any_ticket& waiting);

    /// An item that does not fit its type fails its read as `misfit`.
    item_reader(initiator loop, errc misfit) noexcept : loop_{std::move(loop)}, misfit_{misfit} {}

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }

    void next(any_ticket waiting, deliver as_type);

    // For whoever feeds it

    void push(value_view item);
    /// The reads after the last item get `outcome`, which is success for a stream that is whole.
    void end(const act::error& outcome) noexcept;
    /// The same, but it drops the items, and replaces an earlier outcome.
    void abort(const act::error& reason) noexcept;

    [[nodiscard]] bool is_awaited() const noexcept { return static_cast<bool>(waiting_); }
    /// What its items count for against a window.
    [[nodiscard]] std::size_t held() const noexcept { return held_; }
    [[nodiscard]] static std::size_t cost_of(value_view item) noexcept
    {
        return item.bytes().size() + item_overhead;
    }

    /// Called when a read has taken an item or begun to wait, until the stream ends.
    act::detail::unique_function<void()> on_demand;

private:
    /// It bounds the number of items, as their size does not.
    static constexpr std::size_t item_overhead = 256;

    void hand_over(const value_view* item) noexcept;

    initiator loop_;
    errc misfit_;
    std::deque<value> items_;
    std::size_t held_ = 0;
    std::optional<act::error> outcome_;
    any_ticket waiting_;
    deliver deliver_ = nullptr;
};

} // namespace act::rpc::detail

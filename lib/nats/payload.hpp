#pragma once

#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/options.hpp>

#include <string_view>
#include <system_error>

namespace act::nats::detail {

/// Anyone can publish anything, and a session closes at the first bad frame. So each payload is
/// checked by itself, with room left for the frame that will go around it.
class payload_check {
public:
    explicit payload_check(const rpc::options& bounds) noexcept;

    /// Success if `payload` is exactly one value, within the bounds.
    [[nodiscard]] act::error operator()(std::string_view payload, std::size_t beside = 0);

private:
    std::size_t max_message_;
    rpc::detail::scanner scanner_;
};

} // namespace act::nats::detail

// How an error becomes a status in a response's trailers, and an error again.
#pragma once

#include "grpc/headers.hpp"

#include <act/grpc/status.hpp>

#include <optional>
#include <string>

namespace act::grpc::detail {

/// The error's details are left out if they and its message would take more than `room`.
void add_status(header_list& trailers, const act::error& outcome, std::size_t room);

/// Collects the headers that tell how a call ended.
class received_status {
public:
    /// False if it is not one of those.
    bool take(std::string_view name, std::string_view value);

    [[nodiscard]] bool is_there() const noexcept { return code_.has_value(); }
    [[nodiscard]] bool is_ok() const noexcept { return code_ == 0; }
    [[nodiscard]] act::error to_error() const;

private:
    std::optional<std::uint32_t> code_;
    std::optional<std::uint32_t> kind_;
    std::string message_;
    std::string details_;
    std::string annex_;
};

/// For a response that has no status.
[[nodiscard]] act::error error_of_http_status(std::uint32_t http_status);
[[nodiscard]] act::error error_of_reset(std::uint32_t http2_code);

} // namespace act::grpc::detail

#pragma once

#include <act/core/error.hpp>

#include <cstdint>
#include <string_view>

namespace act::grpc {

/// gRPC's codes, with their numbers.
enum class status : std::uint8_t {
    ok,
    cancelled,
    unknown,
    invalid_argument,
    deadline_exceeded,
    not_found,
    already_exists,
    permission_denied,
    resource_exhausted,
    failed_precondition,
    aborted,
    out_of_range,
    unimplemented,
    internal,
    unavailable,
    data_loss,
    unauthenticated,
};

/// The code that a gRPC peer sent for `error`, or would be sent.
[[nodiscard]] status status_of(const act::error& error);

/// The error that has this code and message: fail a ticket with it, or throw it. It is also of the
/// matching kind, such as `errc::not_found`. Nothing fails with `ok`, so that gives `unknown`.
[[nodiscard]] system_error explain(status code, std::string_view message);

} // namespace act::grpc

#pragma once

#include <act/core/error.hpp>
#include <act/rpc/value.hpp>

#include <cstddef>
#include <string>

namespace act::rpc {

/// The most bytes that an error's details may take when packed.
inline constexpr std::size_t max_details = std::size_t{16} << 10;

/// `error`, with a value that its caller can read: fail a ticket with it, or throw it. Throws
/// `errc::too_large` if the details are over `max_details`.
[[nodiscard]] system_error with_details(const act::error& error, const value& details);

/// The details that `error` was given, here or by a peer. Nil if there are none.
[[nodiscard]] value details_of(const act::error& error);

/// Whether the error of a call proves that its method did not run, so that even one that is not
/// safe to repeat may be called again. After any other error it may have run.
[[nodiscard]] bool did_not_run(const act::error& error);

/// An exception that a method or a job let out. Its caller was told only the `id`.
struct exception_report {
    std::string id;
    /// Empty for a catch-all.
    std::string method;
    /// Its `message()` is the exception's text, and its `cause()` the exception.
    act::error error;
};

} // namespace act::rpc

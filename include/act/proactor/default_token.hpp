#pragma once

#include <act/asio.hpp>
#include <act/core/error.hpp>

// Asio's own operations default to `deferred`. It can carry an error's text to a `co_await` only in
// the releases that have dispositions, so `use_awaitable` takes its place in the older ones.
#if ACT_ASIO_VERSION >= 103400

#include ACT_ASIO_HEADER(deferred.hpp)
#include ACT_ASIO_HEADER(disposition.hpp)

#include <exception>
#include <utility>

/// \cond
template <>
struct act::asio::disposition_traits<act::error> {
    static bool not_an_error(const act::error& outcome) noexcept { return !outcome; }

    [[noreturn]] static void throw_exception(act::error failure)
    {
        throw act::system_error{std::move(failure)};
    }

    static std::exception_ptr to_exception_ptr(const act::error& outcome) noexcept
    {
        return outcome ? std::make_exception_ptr(act::system_error{outcome}) : nullptr;
    }
};
/// \endcond

namespace act {
/// The completion token of an operation that is given none. Its result is for `co_await`.
using default_token = asio::deferred_t;
} // namespace act

#else

#include ACT_ASIO_HEADER(use_awaitable.hpp)

namespace act {
/// The completion token of an operation that is given none. Its result is for `co_await`.
using default_token = asio::use_awaitable_t<>;
} // namespace act

#endif

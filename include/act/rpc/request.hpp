#pragma once

#include <act/core/timeout.hpp>
#include <act/core/token.hpp>
#include <act/rpc/value.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace act::rpc {

class peer;

namespace detail {
class protocol;
}

/// One incoming call or notification. A method gets it by taking a `const request&`, which is not
/// one of its arguments on the wire. It is valid until the method returns, or its coroutine ends.
struct request {
    std::string_view method;
    /// The array of arguments, which can be passed to `async_call` as it is.
    value_view params;
    /// The protocol's number for the call, such as its `msgid`. A notification has none.
    std::optional<std::uint64_t> id;
    /// What the caller said was left when it called.
    timeout time_left;
    /// The parent for work done on this call's behalf. Null for a method that answers at once.
    act::token token;
    /// For the library's own layers.
    detail::protocol* source = nullptr;

    [[nodiscard]] bool is_notification() const noexcept { return !id; }

    /// The other end of the connection, which can be called back.
    [[nodiscard]] peer caller() const;
};

} // namespace act::rpc

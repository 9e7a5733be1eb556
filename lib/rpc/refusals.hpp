// How a server refuses a call at the door. A method that ran may end with the same kinds of error,
// so only the text proves to a caller that nothing was done.
#pragma once

#include <act/core/error.hpp>

#include <string_view>

namespace act::rpc::detail {

inline constexpr std::string_view draining_text = "shut down before the call began";
inline constexpr std::string_view overload_text = "overloaded before the call began";

[[nodiscard]] inline act::error draining_refusal()
{
    return {errc::shut_down, draining_text};
}

[[nodiscard]] inline bool is_draining_refusal(const act::error& error)
{
    return error == errc::shut_down && error.message() == draining_text;
}

[[nodiscard]] inline act::error overload_refusal()
{
    return {errc::overloaded, overload_text};
}

[[nodiscard]] inline bool is_overload_refusal(const act::error& error)
{
    return error == errc::overloaded && error.message() == overload_text;
}

} // namespace act::rpc::detail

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

[[nodiscard]] inline act::error metadata_over_limit()
{
    return {errc::too_large, "metadata over the limit of 16 KiB"};
}

/// `error` as the outcome of work that ran. The refusal of a server that it called says nothing
/// about that work itself.
[[nodiscard]] inline act::error without_refusal(const act::error& error)
{
    return is_draining_refusal(error)   ? act::error{errc::dependency_down}
           : is_overload_refusal(error) ? act::error{errc::overloaded}
                                        : error;
}

} // namespace act::rpc::detail

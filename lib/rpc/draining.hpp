#pragma once

#include <act/core/error.hpp>

#include <string_view>

namespace act::rpc::detail {

inline constexpr std::string_view draining_text = "shut down before the call began";

/// How a draining server refuses a call. A method that ran may end as `errc::shut_down` too, so
/// only the text tells the caller that nothing was done.
[[nodiscard]] inline act::error draining_refusal()
{
    return {errc::shut_down, draining_text};
}

[[nodiscard]] inline bool is_draining_refusal(const act::error& error)
{
    return error == errc::shut_down && error.message() == draining_text;
}

} // namespace act::rpc::detail

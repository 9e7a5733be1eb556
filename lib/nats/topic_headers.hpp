#pragma once

#include <act/proactor/initiator.hpp>

#include <string_view>

namespace act::nats::detail::header {

inline constexpr std::string_view publisher = "Act-Publisher";
inline constexpr std::string_view started = "Act-Started";
inline constexpr std::string_view sequence = "Act-Sequence";
inline constexpr std::string_view published = "Act-Published";
inline constexpr std::string_view type = "Act-Type";
inline constexpr std::string_view buffer_size = "Act-Buffer-Size";
inline constexpr std::string_view buffer_blocks = "Act-Buffer-Blocks";
inline constexpr std::string_view end = "Act-End";

/// The present, as these give a time: in Unix nanoseconds.
[[nodiscard]] inline std::uint64_t now(const initiator& loop)
{
    return static_cast<std::uint64_t>(loop.wall_time().time_since_epoch() /
                                      std::chrono::nanoseconds{1});
}

} // namespace act::nats::detail::header

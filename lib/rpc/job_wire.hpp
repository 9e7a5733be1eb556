// What a provider and a consumer say to each other. See docs/queue-and-callback.md.
#pragma once

#include <string_view>

namespace act::rpc::detail::job_wire {

inline constexpr std::string_view queued = "queued";
/// Takes the reference and the result.
inline constexpr std::string_view done = "job.done";
/// Takes the reference, the error's kind by its wire number, a text, and its annex if it has one.
inline constexpr std::string_view failed = "job.failed";

} // namespace act::rpc::detail::job_wire

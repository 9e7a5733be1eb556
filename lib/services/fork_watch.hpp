#pragma once

#include <act/proactor/initiator.hpp>

#include <memory>

namespace act::detail {

/// Calls `in_child()` inside the io_context's `notify_fork(fork_child)`, for as long as the result
/// lives. Work that was under way at the fork can then end, though nobody uses its service again.
[[nodiscard]] std::shared_ptr<void> watch_for_fork(const initiator& loop,
                                                   unique_function<void()> in_child);

} // namespace act::detail

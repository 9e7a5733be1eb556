// What this library needs to know of Asio, and Asio's interface does not tell.
#pragma once

#include <act/asio.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/proactor/detail/asio_scope.hpp>

#include ACT_ASIO_HEADER(cancellation_signal.hpp)
#include ACT_ASIO_HEADER(execution_context.hpp)

#include <memory>

namespace act::detail {

/// Emits a terminal cancellation, safely even if a socket, timer, signal set or
/// channel that it leads to has been moved or destroyed.
void emit_cancellation_safely(asio::cancellation_signal& signal, const asio_driver& loop,
                              unknown_object otherwise);

/// One call of `run()`, `poll()` or their like on an Asio context. It dies as that call returns.
struct context_run : std::enable_shared_from_this<context_run> {
    const void* thread = nullptr;
};

/// The innermost on this thread, or null.
[[nodiscard]] const context_run* current_run();

/// Whether a thread is waiting for work inside `context`, which is an io_context or a thread_pool.
[[nodiscard]] bool has_idle_thread(asio::execution_context& context);

/// A test of whether this thread is still in the Asio handler that it is in now. Empty outside one.
[[nodiscard]] unique_function<bool()> watch_current_handler();

} // namespace act::detail

#pragma once

#include <act/asio.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/proactor/proactor.hpp>

#include ACT_ASIO_HEADER(executor_work_guard.hpp)
#include ACT_ASIO_HEADER(io_context.hpp)

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <thread>

namespace act::detail {

/// An io_context with a proactor on it, and the thread that runs them.
class io_thread {
public:
    io_thread();
    io_thread(const io_thread&) = delete;
    io_thread& operator=(const io_thread&) = delete;
    ~io_thread();

    [[nodiscard]] asio::io_context& io() noexcept { return *io_; }
    /// Copies keep the io_context alive, so they may outlive this object.
    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    [[nodiscard]] std::thread::native_handle_type native_handle()
    {
        return thread_.native_handle();
    }

    /// Starts the thread. `body` is to call `run`.
    void start(unique_function<void()> body) { thread_ = std::thread{std::move(body)}; }

    /// Runs the io_context until it is released and has no work, or is closed. It goes on after a
    /// handler's exception.
    void run(const unique_function<void(std::exception_ptr)>& on_exception);

    /// Any thread. Ends the loop's operations as `errc::shut_down`.
    void shutdown();
    /// Lets `run` return once no work is left.
    void release() noexcept { work_.reset(); }
    /// Waits for the thread, unless this is that thread.
    void join();
    /// Starts no more turns, joins, and destroys the pending handlers uncalled.
    void close() noexcept;

private:
    struct context : asio::io_context {
        context() : io_context{1} {}

        /// Destroys the handlers that are still queued.
        using execution_context::shutdown;
    };

    std::shared_ptr<context> io_ = std::make_shared<context>();
    asio::executor_work_guard<asio::io_context::executor_type> work_{io_->get_executor()};
    std::optional<proactor> proactor_{std::in_place, *io_};
    const initiator loop_;
    std::thread thread_;
    std::atomic<bool> closing_ = false;
};

} // namespace act::detail

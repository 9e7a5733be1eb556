#pragma once

#include <act/asio.hpp>
#include <act/core/demultiplexer.hpp>
#include <act/core/driver.hpp>
#include <act/proactor/detail/build_check.hpp>
#include <act/proactor/detail/thread_affinity.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)
#include ACT_ASIO_HEADER(io_context.hpp)

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

namespace act::detail {

struct turn_memory {
    alignas(std::max_align_t) std::array<std::byte, 128> bytes;
};

/// Owns a demultiplexer, and gives it its turns on an Asio executor. Asio's handlers share it, so
/// it can outlive its proactor, closed. What time it is, and how to wait, is left to the derived
/// class.
class asio_driver : public driver, public std::enable_shared_from_this<asio_driver> {
public:
    [[nodiscard]] static std::shared_ptr<asio_driver> make(const asio::any_io_executor& executor,
                                                           const limits& bounds);

    [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
    [[nodiscard]] const std::shared_ptr<dispatcher>& state() const noexcept
    {
        return demultiplexer_->state();
    }

    [[nodiscard]] thread_affinity& thread() noexcept { return thread_; }

    /// Any thread. True only if a function given to `asio::dispatch` would run at once.
    [[nodiscard]] bool is_running_here() const noexcept
    {
        return io_ && io_->running_in_this_thread();
    }

    void wake() noexcept final;
    void check_thread() noexcept final;
    [[nodiscard]] unique_function<bool()> watch_handler() final;

    /// For times that leave the process. Any thread may call this, and `now()`.
    [[nodiscard]] virtual std::chrono::system_clock::time_point wall_time() noexcept = 0;

    virtual void close() noexcept = 0;

    /// Inside a turn: input has come. While it comes often, the loop polls for up to `spin` after
    /// each, and does not sleep.
    virtual void expect_input(clock::duration spin) noexcept = 0;

    /// Calls `work()`, then the handlers that it made ready, with no post between. Where handlers
    /// may not run just now, they wait for the next turn. The caller keeps this object alive.
    template <class Work>
    void run_in_turn(Work&& work)
    {
        if (!can_take_turn()) {
            work();
            return;
        }
        const settle_on_exit settle{*this};
        demultiplexer_->run_in_turn(work);
    }

    /// Calls `start()`. If an Asio operation completes inside it, the handler still waits.
    template <class Start>
    void run_initiation(Start&& start)
    {
        struct count_down {
            unsigned& depth;
            ~count_down() { --depth; }
        };
        const count_down on_exit{++initiations_};
        start();
    }

protected:
    explicit asio_driver(asio::any_io_executor executor);
    ~asio_driver() = default;

    struct settle_on_exit {
        asio_driver& driver;
        ~settle_on_exit() { driver.settle(); }
    };

    [[nodiscard]] act::demultiplexer& demultiplexer() noexcept { return *demultiplexer_; }
    [[nodiscard]] bool can_take_turn() noexcept
    {
        return demultiplexer().can_run_turn() && initiations_ == 0;
    }

    void take_turn();

    /// After a turn: sets the timer, and keeps `io.run()` going for as long as work is pending.
    virtual void settle() noexcept = 0;

private:
    using io_executor = asio::io_context::executor_type;
    struct posted_turn;
    struct turn_in_place;

    asio::any_io_executor executor_;
    thread_affinity thread_{executor_};
    std::optional<act::demultiplexer> demultiplexer_;
    unsigned initiations_ = 0;
    std::optional<io_executor> io_;
    turn_memory turn_memory_{};
    std::atomic<bool> turn_posted_ = false;
};

} // namespace act::detail

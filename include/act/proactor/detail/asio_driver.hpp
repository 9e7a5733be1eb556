#pragma once

#include <act/core/detail/dispatcher.hpp>
#include <act/core/driver.hpp>

#include <asio/any_io_executor.hpp>

#include <memory>
#include <utility>

namespace act::detail {

/// Gives a dispatcher its turns on an Asio executor. Asio's handlers share it, so it can outlive
/// its proactor, closed.
class asio_driver : public driver {
public:
    [[nodiscard]] static std::shared_ptr<asio_driver> make(const asio::any_io_executor& executor,
                                                           const limits& bounds);

    [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
    [[nodiscard]] const std::shared_ptr<dispatcher>& state() const noexcept { return state_; }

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
        dispatcher::turn turn{*state_};
        work();
        turn.dispatch();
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
    asio_driver(asio::any_io_executor executor, const limits& bounds);
    ~asio_driver() = default;

    struct settle_on_exit {
        asio_driver& driver;
        ~settle_on_exit() { driver.settle(); }
    };

    [[nodiscard]] bool can_take_turn() const noexcept;

    /// After a turn: sets the timer, and keeps `io.run()` going for as long as work is pending.
    virtual void settle() noexcept = 0;

private:
    asio::any_io_executor executor_;
    std::shared_ptr<dispatcher> state_;
    unsigned initiations_ = 0;
};

} // namespace act::detail

#pragma once

#include <act/asio.hpp>
#include <act/proactor/proactor.hpp>
#include <act/sim/detail/timeline.hpp>
#include <act/sim/random_source.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)
#include ACT_ASIO_HEADER(co_spawn.hpp)
#include ACT_ASIO_HEADER(io_context.hpp)

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <stdexcept>
#include <utility>

namespace act::sim {

struct world_options {
    /// A proactor wakes up to this long after each deadline, as on a busy machine.
    timeout lateness = std::chrono::seconds::zero();
};

/// An io_context with a virtual clock and a seed. Each `act::proactor` that is made on it takes its
/// time, keys and jitter from here, so the same program with the same seed does the same again.
///
/// The clock stands still while there is work, and then jumps to the next event. Asio's own timers
/// and sockets, and threads, are not virtual. A world belongs to one thread. A handler's exception
/// leaves through the `run` that called it.
class world {
public:
    /// How much virtual time may pass before a wait for a condition or a coroutine gives up.
    static constexpr std::chrono::hours default_max_wait{24 * 7};

    explicit world(std::uint64_t seed, const world_options& chosen = {});
    world(const world&) = delete;
    world& operator=(const world&) = delete;

    /// Stops the program if a proactor, network, transport or service of this world is left.
    ~world();

    /// For proactors, strands and coroutines. Run it through this world, and not by itself.
    [[nodiscard]] asio::io_context& io() noexcept { return io_; }
    [[nodiscard]] random_source& random() noexcept { return random_; }

    [[nodiscard]] time_point now() const noexcept { return timeline_.now(); }
    [[nodiscard]] clock::duration elapsed() const noexcept
    {
        return now() - detail::timeline::start;
    }

    /// Calls `action()` after `delay`, outside any proactor's turn.
    void after(timeout delay, act::detail::unique_function<void()> action);

    /// Moves the clock on, as if the handler that calls this computed for so long. Every proactor
    /// of the world stands still meanwhile.
    void spend(timeout length) noexcept { timeline_.move_to(length.after(now())); }

    /// Runs until nothing more can happen. An operation that is pending then is stuck.
    void run();

    /// Runs all that happens within `length`, and leaves the clock at its end.
    void run_for(timeout length);

    /// Runs until `done()`, which is asked after each turn and event. False if nothing more can
    /// happen within `max_wait`.
    [[nodiscard]] bool run_until(const std::function<bool()>& done,
                                 timeout max_wait = default_max_wait);

    /// Runs until `task` ends, and returns its result or throws its exception. Throws
    /// `std::runtime_error` if it cannot end within `max_wait`.
    template <class T>
    T run(asio::awaitable<T> task, timeout max_wait = default_max_wait)
    {
        // Asio's `use_future` may set its promise on another thread.
        std::promise<T> outcome;
        std::future<T> result = outcome.get_future();
        asio::co_spawn(
            io_, std::move(task),
            [outcome = std::move(outcome)](std::exception_ptr thrown, auto... value) mutable {
                thrown ? outcome.set_exception(thrown) : outcome.set_value(std::move(value)...);
            });
        const auto has_ended = [&result] {
            return result.wait_for(std::chrono::seconds::zero()) == std::future_status::ready;
        };
        if (!run_until(has_ended, max_wait)) {
            throw std::runtime_error{"the coroutine is still waiting"};
        }
        return result.get();
    }

    /// For the library's own layers.
    [[nodiscard]] detail::timeline& timeline() noexcept { return timeline_; }
    /// Kept by each object that points into this world.
    [[nodiscard]] detail::lease lease() const noexcept { return users_.lease; }

private:
    struct users {
        ~users();

        detail::lease lease = std::make_shared<char>();
    };

    bool step(time_point limit);

    random_source random_;
    random_source trace_ids_;
    detail::timeline timeline_;
    /// How many steps have been taken at the time `busy_since_`.
    unsigned busy_steps_ = 0;
    time_point busy_since_;
    /// Before the io_context, whose handlers may own users.
    users users_;
    /// Last, since the handlers that it destroys use the rest.
    asio::io_context io_{1};
};

} // namespace act::sim

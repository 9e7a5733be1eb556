#pragma once

// The ways of driving a contender. Each is written once, so that all contenders do the same work.
//
// A contender is a class template over a `Handler`. Its operations live in numbered lanes, one at
// a time in each, and every one ends in `handler(contender, lane)`, after its result is checked.

#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <asio/post.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace bench::dispatch {

inline constexpr std::size_t in_flight = 1024;
inline constexpr std::chrono::seconds deadline{60};

inline int result_of(std::size_t lane)
{
    return static_cast<int>(lane);
}

inline void check_result(std::size_t lane, int value)
{
    check(value == result_of(lane), "a result reached the wrong handler");
}

/// Each handler starts and completes the next operation of its lane.
/// Needs `submit(lane)`, which starts and completes one, and `run()`, which dispatches them all.
template <template <class> class Contender>
void chained(trial& run)
{
    std::size_t drained = 0;
    const auto on_done = [&](auto& contender, std::size_t lane) {
        if (run.count()) {
            contender.submit(lane);
        } else {
            ++drained;
        }
    };
    Contender<decltype(on_done)> contender{in_flight, on_done};
    run.warm_up_for(in_flight);
    for (std::size_t lane = 0; lane < in_flight; ++lane) {
        contender.submit(lane);
    }
    contender.run();
    check(drained == in_flight, "an operation was lost or repeated");
}

/// A batch is started and completed from outside the event loop, which then dispatches it.
template <template <class> class Contender>
void batched(trial& run)
{
    std::size_t dispatched = 0;
    const auto on_done = [&](auto& /*contender*/, std::size_t /*lane*/) { ++dispatched; };
    Contender<decltype(on_done)> contender{in_flight, on_done};
    do {
        dispatched = 0;
        for (std::size_t lane = 0; lane < in_flight; ++lane) {
            contender.submit(lane);
        }
        contender.run();
        check(dispatched == in_flight, "an operation was lost or repeated");
    } while (run.count(in_flight));
}

/// How many operations wait, and the order in which their lanes are completed, over and over.
struct completion_order {
    std::size_t pending;
    std::span<const std::uint32_t> lanes;
};

/// Every lane waits under a deadline. Each turn of the loop completes the next `in_flight` of them,
/// whose handlers start their successors. No operation ends in the turn that started it, so
/// every deadline is really armed and disarmed.
/// Needs `start(lane)`, `complete(lane)`, `run()` and `context()`.
template <template <class> class Contender>
class waiting {
public:
    static void drive(trial& run, completion_order order)
    {
        waiting shape{run, order};
        // The first pass meets memory in the order of its allocation, which flatters everyone.
        run.warm_up_for(order.pending);
        for (std::size_t lane = 0; lane < order.pending; ++lane) {
            shape.contender_.start(lane);
        }
        shape.post_wave();
        shape.contender_.run();
        check(shape.drained_ == order.pending, "an operation was lost or repeated");
    }

private:
    struct handler {
        waiting* shape;
        void operator()(auto& /*contender*/, std::size_t lane) const { shape->on_done(lane); }
    };

    waiting(trial& run, completion_order order)
        : run_{&run}, order_{order}, contender_{order.pending, handler{this}}
    {
    }

    void post_wave()
    {
        asio::post(contender_.context(), [this] {
            owed_ = in_flight;
            const auto wave = order_.lanes.subspan(position_, in_flight);
            position_ = (position_ + in_flight) % order_.lanes.size();
            contender_.as_service([&] {
                for (const auto lane : wave) {
                    contender_.complete(lane);
                }
            });
        });
    }

    void on_done(std::size_t lane)
    {
        if (draining_) {
            ++drained_;
            return;
        }
        contender_.start(lane);
        if (--owed_ > 0) {
            return;
        }
        if (run_->count(in_flight)) {
            post_wave();
        } else {
            drain();
        }
    }

    void drain()
    {
        draining_ = true;
        for (std::size_t lane = 0; lane < order_.pending; ++lane) {
            contender_.complete(lane);
        }
    }

    trial* run_;
    completion_order order_;
    std::size_t position_ = 0;
    std::size_t owed_ = 0;
    std::size_t drained_ = 0;
    bool draining_ = false;
    Contender<handler> contender_;
};

} // namespace bench::dispatch

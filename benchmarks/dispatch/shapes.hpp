#pragma once

// The ways of driving a contender. Each is written once, so that all contenders do the same work.
//
// A contender is a class template over a `Handler`. Its operations live in numbered lanes, one at
// a time in each, and every one ends in `handler(contender, lane)`, after its result is checked.

#include "dispatch/orders.hpp"
#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <asio/post.hpp>

#include <algorithm>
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
void chained(trial& run, std::size_t lanes)
{
    std::size_t drained = 0;
    const auto on_done = [&](auto& contender, std::size_t lane) {
        if (run.count()) {
            contender.submit(lane);
        } else {
            ++drained;
        }
    };
    Contender<decltype(on_done)> contender{lanes, on_done};
    run.warm_up_for(lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        contender.submit(lane);
    }
    contender.run();
    check(drained == lanes, "an operation was lost or repeated");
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

/// Every lane waits under a deadline. Each turn of the loop completes the next `in_flight` of them
/// at most, whose handlers start their successors. No operation ends in the turn that started it,
/// so every deadline is really armed and disarmed. Needs `start(lane)`, `complete(lane)`, `run()`
/// and `context()`.
template <template <class> class Contender>
class waiting {
public:
    static void drive(trial& run, const completion_order& order)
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

    waiting(trial& run, const completion_order& order)
        : run_{&run},
          pending_{order.pending},
          lanes_{order.lanes},
          contender_{order.pending, handler{this}}
    {
    }

    void post_wave()
    {
        asio::post(contender_.context(), [this] {
            owed_ = wave_size_;
            const auto wave = lanes_.subspan(position_, wave_size_);
            position_ = (position_ + wave_size_) % lanes_.size();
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
        if (run_->count(wave_size_)) {
            post_wave();
        } else {
            drain();
        }
    }

    void drain()
    {
        draining_ = true;
        for (std::size_t lane = 0; lane < pending_; ++lane) {
            contender_.complete(lane);
        }
    }

    trial* run_;
    std::size_t pending_;
    std::span<const std::uint32_t> lanes_;
    std::size_t wave_size_ = std::min(pending_, in_flight);
    std::size_t position_ = 0;
    std::size_t owed_ = 0;
    std::size_t drained_ = 0;
    bool draining_ = false;
    Contender<handler> contender_;
};

} // namespace bench::dispatch

// Starts that have to move to the loop.
#pragma once

#include "fixture.hpp"

#include <act/core/alarm.hpp>

#include <functional>
#include <thread>

namespace act::test {

/// Runs `start` on another thread while the loop is busy, and then `next` before the loop goes on.
inline void start_from_other_thread(
    loop_fixture& test, const std::function<void()>& start,
    const std::function<void()>& next = [] {})
{
    bool done = false;
    alarm busy{test.loop, [&] {
                   const auto started = test.loop.stats().started;
                   std::jthread{start}.join();
                   CHECK(test.loop.stats().started == started);
                   next();
                   done = true;
               }};
    busy.soon();
    test.run_until([&] { return done; });
}

} // namespace act::test

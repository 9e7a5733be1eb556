// A loop for one test, which checks at the end that nothing was left behind.
#pragma once

#include "catch.hpp"
#include "recorder.hpp"
#include "system.hpp"

#include <act/act.hpp>

#include <asio/io_context.hpp>

#include <chrono>
#include <memory>
#include <vector>

namespace act::test {

class loop_fixture {
public:
    /// Long enough for a loaded machine under a sanitizer: only a failing test waits this long.
    static constexpr std::chrono::seconds patience{30};

    explicit loop_fixture(const limits& bounds = {}) : loop{io, bounds} {}
    loop_fixture(const loop_fixture&) = delete;
    loop_fixture& operator=(const loop_fixture&) = delete;

    /// The test's own objects are gone by now, so whatever they started must end by itself.
    ~loop_fixture()
    {
        io.restart();
        io.run_for(patience);
        CHECK(io.stopped());
        CHECK(loop.stats().started == loop.stats().finished);
        CHECK(loop.stats().pending == 0);
        CHECK(open_descriptors() == descriptors_);
    }

    /// Runs until there is no work left.
    void run()
    {
        io.restart();
        io.run_for(patience);
        REQUIRE(io.stopped());
    }

    /// Runs until `done()`, which may also wait on another thread or process.
    template <class Condition>
    void run_until(Condition done)
    {
        const auto give_up = std::chrono::steady_clock::now() + patience;
        const auto keep_running = asio::make_work_guard(io);
        // It is not asked again once it holds, since another thread could make it false again.
        auto is_done = static_cast<bool>(done());
        while (!is_done && std::chrono::steady_clock::now() < give_up) {
            io.restart();
            io.run_one_for(std::chrono::milliseconds{2});
            is_done = static_cast<bool>(done());
        }
        REQUIRE(is_done);
    }

    asio::io_context io;
    proactor loop;

private:
    std::size_t descriptors_ = open_descriptors();
};

} // namespace act::test

// A world for one test, which checks at the end that nothing was left behind.
#pragma once

#include "support/catch.hpp"
#include "support/recorder.hpp"

#include <act/sim.hpp>

namespace act::test {

using namespace std::chrono_literals;

struct sim_fixture {
    explicit sim_fixture(std::uint64_t seed = 1, const sim::network_faults& faults = {})
        : world{seed}, net{world, faults}
    {
    }

    sim_fixture(const sim_fixture&) = delete;
    sim_fixture& operator=(const sim_fixture&) = delete;

    ~sim_fixture()
    {
        net.heal();
        world.run();
        CHECK(loop.stats().pending == 0);
        CHECK(net.stats().open == 0);
    }

    [[nodiscard]] rpc::options from(std::string host) const
    {
        return {.channel = {.connector = net.connector(std::move(host))}};
    }

    sim::world world;
    sim::network net;
    proactor loop{world.io()};
};

} // namespace act::test

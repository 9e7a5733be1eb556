#pragma once

#include "ledger.hpp"

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace simulation {

inline constexpr std::array back_end_hosts{"back-0", "back-1"};
inline constexpr std::array gateway_hosts{"gateway-0", "gateway-1"};
inline constexpr std::array client_hosts{"client-0", "client-1"};

[[nodiscard]] inline act::endpoint address_of(std::string host)
{
    return {std::move(host), 7000};
}

/// All that the processes of one run share.
struct stage {
    stage(std::uint64_t seed, tally& counts, bool verbose)
        : given{conditions::of(seed)},
          world{seed, given.world},
          net{world, given.network},
          book{seed, world, given, counts, verbose}
    {
    }

    const conditions given;
    act::sim::world world;
    act::sim::random_source& random = world.random();
    act::sim::network net;
    ledger book;

    /// Called last in handlers and methods. It may do anything, such as destroy their process.
    std::function<void()> interrupt;
    /// Of each process. A ticket, a handle or a connection that is left keeps one alive.
    std::vector<std::weak_ptr<void>> loop_states;
};

} // namespace simulation

#pragma once

#include <act/sim.hpp>

#include <cstddef>

namespace simulation {

using namespace std::chrono_literals;

/// What one seed's run is like. Each kind of trouble is on in only some runs, since one that is
/// always on would hide the others.
struct conditions {
    [[nodiscard]] static conditions of(std::uint64_t seed);

    act::sim::world_options world;
    act::sim::network_faults network;
    act::sim::service_faults service;
    act::channel_options channel;
    act::limits limits;
    std::size_t max_concurrent = act::rpc::options{}.max_concurrent;
    std::size_t max_memory = act::rpc::options{}.max_memory;
    /// The longest that a method computes, during which the whole world stands still.
    act::clock::duration method_time{};

    /// How often a move is a partition, a reset or the end of a process.
    double upheaval = 0;
    /// No connection may be lost, and no bound be reached.
    bool is_calm = false;
    /// Some streams are large enough to run out of credit.
    bool has_bulk = false;
};

} // namespace simulation

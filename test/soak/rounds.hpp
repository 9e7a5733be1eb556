#pragma once

#include "peers.hpp"

#include <chrono>
#include <cstddef>
#include <vector>

namespace act::soak {

struct side_cost {
    std::chrono::duration<double> cpu{};
    /// Resident memory above that of the idle process: once connected, and with every call pending.
    double bytes_connected = 0;
    double bytes_pending = 0;
};

/// The caller is this process. The servers are the three of the four that are never killed.
struct round_cost {
    side_cost caller;
    side_cost servers;
};

/// Each round connects, makes every call, does harm to the peers, and closes. Throws unless each
/// call ends once and as it should, and every operation and descriptor comes back.
[[nodiscard]] std::vector<round_cost> run_rounds(const load& size, std::size_t rounds);

} // namespace act::soak

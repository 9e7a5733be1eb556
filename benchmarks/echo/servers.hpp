#pragma once

#include "harness/socket_pairs.hpp"

#include <array>
#include <chrono>
#include <vector>

namespace bench::echo {

inline constexpr std::chrono::seconds deadline{30};

using block = std::array<char, 1024>;
using sockets = std::vector<descriptor>;

// Each writes back what it reads, and closes a connection at its end or on any error. It returns
// when all are closed.

/// With a deadline on each read and each write.
void act_tags(sockets accepted);
void asio_with_timers(sockets accepted);

/// With no deadlines.
void plain_asio(sockets accepted);
void libuv(sockets accepted);
void ace_proactor(sockets accepted);
void thread_per_connection(sockets accepted);

} // namespace bench::echo

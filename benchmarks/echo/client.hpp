#pragma once

#include "echo/servers.hpp"
#include "harness/trial.hpp"

namespace bench::echo {

/// Keeps one 48-byte message going on each connection until the trial ends, and checks the echoes.
/// It is a bare epoll loop, so that the server is the slower side.
void keep_echoing(trial& run, sockets connected);

} // namespace bench::echo

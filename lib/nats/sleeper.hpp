#pragma once

#include "services/descriptor.hpp"

#include <act/core/timeout.hpp>

#include <poll.h>

#include <atomic>

namespace act::nats::detail {

/// Lets one thread sleep on a socket, and any other wake it. Only a sleeper costs a system call.
class sleeper {
public:
    sleeper();

    /// Ends the present sleep, or else the next.
    void wake() noexcept;

    /// Until woken, or `socket` is ready, or `patience` is over. Returns the socket's events.
    short sleep(pollfd socket, timeout patience) noexcept;

private:
    enum class state : std::uint8_t { awake, asleep, woken };

    act::detail::descriptor event_;
    std::atomic<state> state_ = state::awake;
};

} // namespace act::nats::detail

#include "nats/sleeper.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <system_error>

namespace act::nats::detail {

sleeper::sleeper() : event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)}
{
    if (event_.number() < 0) {
        throw std::system_error{errno, std::system_category(), "cannot make an eventfd"};
    }
}

void sleeper::wake() noexcept
{
    if (state_.exchange(state::woken) == state::asleep) {
        eventfd_write(event_.number(), 1);
    }
}

short sleeper::sleep(pollfd socket, timeout patience) noexcept
{
    auto milliseconds = std::min<std::int64_t>(
        std::chrono::ceil<std::chrono::milliseconds>(patience.duration()).count(),
        std::numeric_limits<int>::max());
    if (milliseconds != 0 && state_.exchange(state::asleep) == state::woken) {
        milliseconds = 0;
    }
    std::array watched{socket, pollfd{event_.number(), POLLIN, 0}};
    // An interruption is one more spurious wake.
    poll(watched.data(), watched.size(), static_cast<int>(milliseconds));
    state_.exchange(state::awake);
    if (eventfd_t count = 0; watched[1].revents != 0) {
        eventfd_read(event_.number(), &count);
    }
    return watched[0].revents;
}

} // namespace act::nats::detail

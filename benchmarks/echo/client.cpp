#include "echo/client.hpp"

#include "harness/check.hpp"
#include "harness/numbered_window.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <sys/epoll.h>
#include <sys/socket.h>

namespace bench::echo {
namespace {

using message = std::array<std::uint64_t, 6>;

struct line {
    int socket;
    message sent{};

    void send_next(numbered_window& window)
    {
        sent.fill(window.start());
        check(send(socket, &sent, sizeof sent, MSG_NOSIGNAL) == sizeof sent, "cannot send");
    }

    void take_echo() const
    {
        message echoed{};
        check(recv(socket, &echoed, sizeof echoed, MSG_WAITALL) == sizeof echoed,
              "the server closed a connection");
        check(echoed == sent, "an echo differs from its message");
    }
};

} // namespace

void keep_echoing(trial& run, sockets connected)
{
    numbered_window window{run, connected.size()};
    const descriptor poller{epoll_create1(EPOLL_CLOEXEC)};
    std::vector<line> lines;
    lines.reserve(connected.size());
    for (const auto& socket : connected) {
        // Closing with a reset leaves no ports in TIME_WAIT, of which rounds would use thousands.
        const linger reset{.l_onoff = 1, .l_linger = 0};
        check_errno(setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
        epoll_event interest{.events = EPOLLIN | EPOLLET,
                             .data = {.ptr = &lines.emplace_back(line{socket.get()})}};
        check_errno(epoll_ctl(poller.get(), EPOLL_CTL_ADD, socket.get(), &interest));
        lines.back().send_next(window);
    }

    constexpr int most_events = 128;
    constexpr int patience = std::chrono::milliseconds{deadline}.count();
    std::array<epoll_event, most_events> events{};
    for (std::size_t busy = lines.size(); busy > 0;) {
        const int count =
            check_errno(epoll_wait(poller.get(), events.data(), most_events, patience));
        check(count > 0, "the server has stopped answering");
        for (const auto& event : std::span{events}.first(static_cast<std::size_t>(count))) {
            auto& ready = *static_cast<line*>(event.data.ptr);
            ready.take_echo();
            if (window.finish()) {
                ready.send_next(window);
            } else {
                // At once: an idle connection would hold one of the few threads of POSIX AIO.
                check_errno(shutdown(ready.socket, SHUT_WR));
                check_errno(epoll_ctl(poller.get(), EPOLL_CTL_DEL, ready.socket, nullptr));
                --busy;
            }
        }
    }
    window.check_drained();
}

} // namespace bench::echo

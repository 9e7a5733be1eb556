// The server has a thread for each connection, which starts one more for each call. That skips the
// call if it has expired.

#include "harness/check.hpp"
#include "harness/socket_pairs.hpp"
#include "overload/scenario.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

#include <poll.h>
#include <sys/socket.h>

namespace bench::overload {
namespace {

/// A request, and then its reply. Both ends are in one process, so it is sent as it is in memory.
struct record {
    std::uint64_t call = 0;
    clock::time_point deadline;
    std::optional<std::uint64_t> reply;
};

void send_record(const descriptor& socket, const record& message)
{
    check_errno(send(socket.get(), &message, sizeof message, MSG_NOSIGNAL));
}

bool receive_record(const descriptor& socket, record& message)
{
    return check_errno(recv(socket.get(), &message, sizeof message, MSG_WAITALL)) > 0;
}

void serve_on_threads(const scenario& setup, const descriptor& socket)
{
    std::mutex sending;
    std::deque<std::future<void>> threads;
    for (record request; receive_record(socket, request);) {
        threads.push_back(std::async(std::launch::async, [&, message = request]() mutable {
            if (clock::now() < message.deadline) {
                message.reply = setup.burn(message.call);
            }
            const std::scoped_lock lock{sending};
            send_record(socket, message);
        }));
        while (!threads.empty() &&
               threads.front().wait_for(clock::duration{}) == std::future_status::ready) {
            threads.front().get();
            threads.pop_front();
        }
    }
}

void call_threads(const descriptor& socket, caller& calls)
{
    const auto start = [&](std::uint64_t call, clock::time_point deadline) {
        send_record(socket, {.call = call, .deadline = deadline, .reply = std::nullopt});
    };
    calls.run(start, [&](clock::time_point until) {
        pollfd input{.fd = socket.get(), .events = POLLIN, .revents = 0};
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - clock::now());
        if (left.count() > 0 && check_errno(poll(&input, 1, static_cast<int>(left.count()))) > 0) {
            record message;
            check(receive_record(socket, message), "the server closed the connection");
            calls.finish(message.call, message.reply);
        }
    });
}

} // namespace

void thread_per_call(scenario& setup)
{
    auto sockets = connect_pairs(setup.callers().size());
    std::atomic<std::size_t> next_client = 0;
    setup.run(
        [&](std::promise<std::string> address, std::stop_token /*stop*/) {
            std::vector<std::future<void>> connections;
            connections.reserve(sockets.servers.size());
            for (auto& socket : sockets.servers) {
                // Each end closes its socket as it leaves, which ends the other.
                connections.push_back(std::async(std::launch::async, [&] {
                    serve_on_threads(setup, descriptor{socket.release()});
                }));
            }
            address.set_value({});
            for (auto& each : connections) {
                each.get();
            }
        },
        [&](const std::string& /*address*/, caller& calls) {
            call_threads(descriptor{sockets.clients[next_client++].release()}, calls);
        });
}

} // namespace bench::overload

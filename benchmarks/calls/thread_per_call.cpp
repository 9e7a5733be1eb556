// Each call blocks a new thread. The server is the fastest of the hand-written ones, so that the
// figure is the cost of the client's threads.

#include "harness/thread_per_call.hpp"

#include "calls/asio_sides.hpp"
#include "calls/batched_connection.hpp"
#include "calls/contenders.hpp"
#include "calls/frame.hpp"
#include "calls/framed_server.hpp"
#include "calls/messages.hpp"
#include "calls/sockets.hpp"
#include "harness/check.hpp"

#include <asio/write.hpp>

#include <deque>
#include <future>
#include <mutex>
#include <unordered_map>

namespace bench::calls {
namespace {

/// Callers share the connection, and one thread reads it and wakes each with its reply.
class blocking_client {
public:
    explicit blocking_client(plain_stream& socket) : socket_{&socket} {}
    blocking_client(const blocking_client&) = delete;
    blocking_client& operator=(const blocking_client&) = delete;

    ~blocking_client()
    {
        // Ends the reader's read. Sending stays open, so the server sees no end of input.
        std::error_code ignored;
        socket_->shutdown(plain_stream::shutdown_receive, ignored);
    }

    payload call(std::uint32_t id, const payload& request)
    {
        auto reply = expect(id);
        send(make_frame(id, view_of(request)));
        check(reply.wait_for(deadline) == std::future_status::ready, "a call timed out");
        return reply.get();
    }

private:
    std::future<payload> expect(std::uint32_t id)
    {
        const std::scoped_lock lock{pending_mutex_};
        return pending_[id].get_future();
    }

    void send(std::string_view frame)
    {
        const std::scoped_lock lock{write_mutex_};
        asio::write(*socket_, asio::buffer(frame));
    }

    void deliver(std::uint32_t id, std::string_view body)
    {
        std::unique_lock lock{pending_mutex_};
        auto entry = pending_.extract(id);
        lock.unlock();
        if (entry) {
            entry.mapped().set_value(to_payload(body));
        }
    }

    void read_replies()
    {
        frame_reader reader;
        std::error_code closed;
        while (!closed) {
            reader.commit(socket_->read_some(reader.space(), closed),
                          [this](std::uint32_t id, std::string_view body) { deliver(id, body); });
        }
    }

    plain_stream* socket_;
    std::mutex write_mutex_;
    std::mutex pending_mutex_;
    std::unordered_map<std::uint32_t, std::promise<payload>> pending_;
    std::future<void> reader_ = std::async(std::launch::async, [this] { read_replies(); });
};

template <class Call>
void call_on_threads(plain_stream& socket, window& calls)
{
    blocking_client client{socket};
    std::deque<std::pair<std::uint64_t, Call>> running;
    const auto start = [&] {
        const auto number = calls.next_call();
        running.emplace_back(number, Call{[&client, number] {
                                 return client.call(static_cast<std::uint32_t>(number),
                                                    payload_of(number));
                             }});
    };
    while (running.size() < calls.size()) {
        start();
    }
    while (!running.empty()) {
        auto [number, oldest] = std::move(running.front());
        running.pop_front();
        small_message::check_reply(number, oldest.get());
        if (calls.finish(number)) {
            start();
        }
    }
}

template <class Call>
void threaded_echo(const scenario& setup, window& calls)
{
    asio_sides sides{setup};
    auto sockets = connector{setup}.connect<plain_stream>(sides.client(), sides.server());
    framed_server<batched_connection<plain_stream>> server{setup, std::move(sockets.server)};
    sides.serve_during([&] { call_on_threads<Call>(sockets.client, calls); });
}

} // namespace

void std_thread(const scenario& setup, window& calls)
{
    threaded_echo<thread_call<payload>>(setup, calls);
}

void std_async(const scenario& setup, window& calls)
{
    threaded_echo<async_call<payload>>(setup, calls);
}

} // namespace bench::calls

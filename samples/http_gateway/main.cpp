// A Beast server that turns `POST /METHOD`, with a JSON array, into a MessagePack-RPC call.

#include "support/serving.hpp"
#include "translation.hpp"

#include <act/channel/listener.hpp>
#include <act/rpc.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include <poll.h>

#include <chrono>
#include <optional>
#include <string>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

using namespace asio::experimental::awaitable_operators;
using namespace sample::web;
using namespace std::chrono_literals;

constexpr std::size_t max_body = std::size_t{1} << 20;
constexpr std::size_t read_size = 4096;
/// How much of a client's next request is read while it waits for a response.
constexpr std::size_t max_read_ahead = std::size_t{64} << 10;

constexpr auto idle_timeout = 60s;
/// To read a request's header, again for its body, and again to write the response.
constexpr auto transfer_timeout = 10s;
constexpr auto linger_timeout = 1s;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

/// What the connections share.
struct gateway {
    act::initiator loop;
    act::rpc::client upstream;
    std::chrono::milliseconds default_timeout;

    /// The waits of connections that are between two requests.
    act::group idle{loop};
    bool draining = false;
};

class connection {
public:
    connection(gateway& shared, act::stream_socket socket)
        : gateway_{shared}, socket_{std::move(socket)}
    {
    }

    /// Throws once the client has left or stalled.
    asio::awaitable<void> serve()
    {
        while (co_await wait_for_request()) {
            const bool keep_alive = co_await serve_request();
            if (!keep_alive) {
                co_await linger();
                break;
            }
        }
    }

private:
    using parser = http::request_parser<http::string_body>;

    [[nodiscard]] auto within(const act::options& chosen) const
    {
        return gateway_.loop.with(chosen, no_throw);
    }

    asio::awaitable<bool> wait_for_request()
    {
        if (input_.size() == 0 && !gateway_.draining) {
            co_await socket_.async_wait(asio::socket_base::wait_read,
                                        within({.timeout = idle_timeout, .group = gateway_.idle}));
        }
        co_return input_.size() != 0 || socket_.available() != 0;
    }

    /// Gives whether the connection can take another request.
    asio::awaitable<bool> serve_request()
    {
        parser incoming;
        incoming.body_limit(max_body);
        response answer;
        try {
            co_await read(incoming);
            const call wanted = to_call(incoming.get(), gateway_.default_timeout);
            // Whichever ends first cancels the other, and a call's cancel reaches the back end.
            auto first = co_await (forward(wanted) || wait_until_client_leaves());
            if (first.index() != 0) {
                co_return false;
            }
            answer = std::get<0>(std::move(first));
        } catch (const refusal& refused) {
            answer = error_response(refused.status, refused.what());
        }

        const request& asked = incoming.get();
        answer.version(asked.version());
        answer.keep_alive(incoming.is_done() && asked.keep_alive() && !gateway_.draining);
        if (asked.method() == http::verb::head) {
            answer.body().clear();
        }
        co_await write(answer);
        co_return answer.keep_alive();
    }

    asio::awaitable<void> read(parser& incoming)
    {
        const act::options in_time{.timeout = transfer_timeout};
        check(std::get<0>(
            co_await http::async_read_header(socket_, input_, incoming, within(in_time))));
        // Beast would take the body of another encoding for the next request.
        if (incoming.get().count(http::field::transfer_encoding) != 0 && !incoming.chunked()) {
            incoming.get().keep_alive(false);
            throw refusal{http::status::bad_request, "the only transfer encoding is chunked"};
        }
        if (incoming.is_done()) {
            co_return;
        }
        if (incoming.get().version() >= 11 &&
            boost::beast::iequals(incoming.get()[http::field::expect], "100-continue")) {
            response go_on{http::status::continue_, incoming.get().version()};
            co_await write(go_on);
        }
        check(std::get<0>(co_await http::async_read(socket_, input_, incoming, within(in_time))));
    }

    static void check(const boost::system::error_code& error)
    {
        if (error == http::error::body_limit || error == http::error::buffer_overflow) {
            throw refusal{http::status::payload_too_large,
                          fmt::format("the body is over {} bytes", max_body)};
        }
        if (error == http::error::header_limit) {
            throw refusal{http::status::request_header_fields_too_large, "the header is too large"};
        }
        if (error == act::errc::timed_out) {
            throw refusal{http::status::request_timeout, "the request took too long to arrive"};
        }
        if (error == act::errc::shut_down) {
            throw refusal{http::status::service_unavailable, error.message()};
        }
        if (error) {
            throw refusal{http::status::bad_request, "not an HTTP request: " + error.message()};
        }
    }

    /// The timeout travels with the call, so the back end stops at the same deadline.
    asio::awaitable<response> forward(const call& wanted)
    {
        const auto [error, result] = co_await gateway_.upstream.async_call<act::rpc::value>(
            wanted.method, wanted.params, within({.timeout = wanted.timeout}));
        co_return to_response(error, result);
    }

    /// Only a read shows that a client has closed. What it brings is kept for the next request.
    asio::awaitable<void> wait_until_client_leaves()
    {
        while (input_.size() < max_read_ahead) {
            const auto [error, size] =
                co_await socket_.async_read_some(input_.prepare(read_size), no_throw);
            input_.commit(size);
            if (error) {
                co_return;
            }
        }
        // No more is read, and Asio has no wait for a close behind unread input.
        asio::steady_timer pause{socket_.get_executor()};
        for (pollfd closed{socket_.native_handle(), POLLRDHUP, 0}; ::poll(&closed, 1, 0) <= 0;) {
            pause.expires_after(100ms);
            const auto [cancelled] = co_await pause.async_wait(no_throw);
            if (cancelled) {
                break;
            }
        }
    }

    /// Asio times this write, since the loop refuses work after a drain that ran out of time, and
    /// the calls that it ended are still to be answered.
    asio::awaitable<void> write(response& answer)
    {
        co_await http::async_write(socket_, answer, asio::cancel_after(transfer_timeout));
    }

    /// Closing with input unread would reset the connection, and could destroy the last response.
    asio::awaitable<void> linger()
    {
        socket_.shutdown(asio::socket_base::shutdown_send);
        input_.clear();
        const act::time_point deadline = gateway_.loop.now() + linger_timeout;
        boost::system::error_code error;
        while (!error && gateway_.loop.now() < deadline) {
            const act::options in_time{.timeout = deadline - gateway_.loop.now()};
            error = std::get<0>(
                co_await socket_.async_read_some(input_.prepare(read_size), within(in_time)));
        }
    }

    gateway& gateway_;
    act::stream_socket socket_;
    boost::beast::flat_buffer input_{max_read_ahead + read_size};
};

class server {
public:
    server(gateway& shared, const act::endpoint& where)
        : gateway_{shared},
          listener_{std::in_place, shared.loop, where,
                    [this](act::stream_socket socket) { start(std::move(socket)); }}
    {
    }

    [[nodiscard]] act::endpoint local() const { return listener_->local(); }

    /// Stops listening, closes the idle connections, and lets the others finish their request.
    void drain(act::ticket<void> drained)
    {
        listener_.reset();
        gateway_.draining = true;
        gateway_.idle.cancel();
        drained_ = std::move(drained);
        finish_drain();
    }

private:
    static asio::awaitable<void> serve(connection client) { co_await client.serve(); }

    void start(act::stream_socket socket)
    {
        ++connections_;
        asio::co_spawn(gateway_.loop.get_executor(), serve({gateway_, std::move(socket)}),
                       [this](const std::exception_ptr& /*client_is_gone*/) {
                           --connections_;
                           finish_drain();
                       });
    }

    void finish_drain()
    {
        if (drained_ && connections_ == 0) {
            std::move(drained_).complete();
        }
    }

    gateway& gateway_;
    std::optional<act::listener> listener_;
    std::size_t connections_ = 0;
    act::ticket<void> drained_;
};

void run(const act::endpoint& where, const act::endpoint& upstream,
         std::chrono::milliseconds default_timeout, const sample::inspect_flags& outputs)
{
    asio::io_context io{1};
    act::proactor loop{io};
    gateway shared{loop, {loop, upstream}, default_timeout};
    server front{shared, where};
    sample::serve(
        io, loop, front.local(),
        [&](act::ticket<void> drained) { front.drain(std::move(drained)); }, outputs);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"http_gateway",
                               "Turns POST /METHOD, with a JSON array, into a call to a server."};
    sample::listen_flags listen;
    sample::inspect_flags outputs;
    outputs.add_to(flags);
    std::string upstream;
    std::chrono::milliseconds::rep timeout = 30'000;
    return listen.add_to(flags)
        .required("upstream", "HOST:PORT of the server to call", upstream)
        .option("timeout-ms", "Timeout of a request that has no X-Timeout-Ms header", timeout, 1,
                longest_timeout.count())
        .run(argc, argv,
             [&] { run(listen.where(), upstream, std::chrono::milliseconds{timeout}, outputs); });
}

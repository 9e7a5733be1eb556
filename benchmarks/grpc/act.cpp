// act::grpc at both ends, with default settings.

#include "calls/asio_sides.hpp"
#include "calls/messages.hpp"
#include "calls/tls_contexts.hpp"
#include "grpc/contenders.hpp"

#include <act/grpc.hpp>

#include <echo.pb.h>

#include <deque>

namespace bench::calls {
namespace {

using protos::Body;

constexpr act::rpc::method<Body(Body)> call_method{"protos.Echo/Call"};
constexpr act::rpc::method<act::rpc::stream<Body>(Body)> repeat_method{"protos.Echo/Repeat"};
constexpr act::rpc::method<Body(Body)> hold_method{"protos.Echo/Hold"};

asio::awaitable<void> repeat(act::rpc::stream_writer<Body> out, Body item)
{
    bytes_message numbered{item.data().size()};
    for (std::uint64_t count = 0;; ++count) {
        item.mutable_data()->assign(numbered.request(count));
        co_await out.async_write(item, asio::use_awaitable);
    }
}

struct grpc_ends {
    explicit grpc_ends(const scenario& setup) : sides{setup}
    {
        act::rpc::options serving = act::grpc::speaking();
        if (setup.wire == wire::tls) {
            const tls_contexts contexts;
            calling.channel.tls = act::tls{contexts.client, tls_contexts::server_name};
            serving.channel.tls = act::tls{contexts.server};
        }
        address = server.emplace(server_loop, serving).listen("127.0.0.1:0");
        server->bind(call_method, [](Body body) { return body; });
        server->bind(repeat_method, repeat);
        server->bind(hold_method, [this](act::ticket<Body> reply, const Body&) {
            held.push_back(std::move(reply));
        });
    }

    /// One at a time, or the listener's backlog would overflow.
    void connect(std::size_t count)
    {
        for (; count != 0; --count) {
            bool is_answered = false;
            clients.emplace_back(loop, address, calling)
                .async_call(call_method, Body{}, loop.by_index([&](const act::event<Body>& done) {
                    check(done.error);
                    is_answered = true;
                }));
            sides.poll_until([&] { return is_answered; });
        }
    }

    asio_sides sides;
    alignas(cache_line) act::proactor loop{sides.client()};
    act::rpc::options calling = act::grpc::speaking();
    std::deque<act::rpc::client> clients;
    alignas(cache_line) act::proactor server_loop{sides.server()};
    std::deque<act::ticket<Body>> held;
    std::optional<act::rpc::server> server;
    act::endpoint address;
};

struct grpc_caller {
    void call(const act::rpc::client& client)
    {
        const std::uint64_t number = calls.next_call();
        request.mutable_data()->assign(message.request(number));
        const auto on_reply = [this, &client, number](const act::event<Body>& done) {
            check(done.error);
            message.check_reply(number, done.value.data());
            if (calls.finish(number)) {
                call(client);
            }
        };
        client.async_call(call_method, request, loop.by_index(on_reply, {.timeout = deadline}));
    }

    const act::initiator& loop;
    window& calls;
    bytes_message message;
    Body request = {};
};

} // namespace

void act_over_grpc(const scenario& setup, window& calls)
{
    grpc_ends ends{setup};
    ends.connect(setup.connections);
    grpc_caller caller{
        ends.loop, calls,
        bytes_message{setup.content == content::bytes ? setup.size : sizeof(payload)}};
    ends.sides.run(
        calls, [&](std::size_t place) { caller.call(ends.clients[place % ends.clients.size()]); });
}

void act_grpc_stream(const scenario& setup, trial& run)
{
    grpc_ends ends{setup};
    ends.connect(1);
    bool is_over = false;
    const auto read = [&]() -> asio::awaitable<void> {
        bytes_message expected{setup.size};
        Body first;
        first.mutable_data()->assign(expected.request(0));
        const auto items =
            co_await ends.clients.front().async_call(repeat_method, first, asio::use_awaitable);
        for (std::uint64_t count = 0; count == 0 || run.count(); ++count) {
            const std::optional<Body> next = co_await items.async_next(asio::use_awaitable);
            check(next.has_value(), "a stream ended");
            expected.check_reply(count, next->data());
        }
    };
    ends.sides.serve_during([&] {
        act::spawn(ends.loop, {}, read, ends.loop.by_index([&](const act::event<void>& done) {
            check(done.error);
            is_over = true;
        }));
        while (!is_over) {
            ends.sides.step_client();
        }
    });
}

void act_grpc_server(const scenario& setup, const outside_client& client)
{
    grpc_ends ends{setup};
    ends.sides.serve_during([&] { client(ends.address.to_string()); });
}

double act_grpc_bytes_per_connection(std::size_t count)
{
    grpc_ends ends{{}};
    ends.connect(1);
    return bytes_for_each(count, [&](std::size_t more) { ends.connect(more); });
}

double act_grpc_bytes_per_call(std::size_t count)
{
    grpc_ends ends{{}};
    ends.connect(1);
    return bytes_for_each(count, [&](std::size_t more) {
        for (std::size_t made = 0; made < more; ++made) {
            ends.clients.front().async_call(hold_method, Body{},
                                            ends.loop.by_index([](const act::event<Body>&) {}));
        }
        ends.sides.poll_until([&] { return ends.held.size() == more; });
    });
}

} // namespace bench::calls

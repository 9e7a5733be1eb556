#include "calls/act_ends.hpp"

#include "calls/tls_contexts.hpp"

#include <act/proactor/chain.hpp>

#include <asio/awaitable.hpp>
#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <string_view>

#include <unistd.h>

namespace bench::calls {
namespace {

struct both_options {
    act::rpc::options client;
    act::rpc::options server;
};

both_options options_for(const scenario& setup)
{
    both_options chosen;
    if (setup.polling) {
        chosen.client.channel.spin = chosen.server.channel.spin = std::chrono::milliseconds{10};
    }
    if (setup.wire == wire::tls) {
        const tls_contexts contexts;
        chosen.client.channel.tls = act::tls{contexts.client, tls_contexts::server_name};
        chosen.server.channel.tls = act::tls{contexts.server};
    }
    return chosen;
}

act::endpoint free_address(const scenario& setup)
{
    if (setup.wire != wire::local) {
        return "127.0.0.1:0";
    }
    const auto name = fmt::format("act-bench-{}.sock", getpid());
    return "unix:" + (std::filesystem::temp_directory_path() / name).string();
}

void bind_gateway(act::rpc::server& gateway, const act::initiator& loop,
                  const act::rpc::client& upstream)
{
    gateway.bind_any([&](act::ticket<act::rpc::value> reply, const act::rpc::request& call) {
        upstream.async_call<act::rpc::value>(call.method, call.params,
                                             act::on_behalf_of(loop, std::move(reply)));
    });
}

void watch_outcome(act::rpc::intercepted_call& call)
{
    call.on_end([](const act::error& /*outcome*/) {});
}

asio::awaitable<payload> echo_as_coroutine(std::string_view text)
{
    co_return to_payload(text);
}

} // namespace

act_ends::act_ends(const scenario& setup) : sides_{setup}
{
    const auto chosen = options_for(setup);
    auto address = servers_.emplace_back(server_loop_, chosen.server).listen(free_address(setup));
    bind_echo(setup);
    while (upstreams_.size() < setup.gateways) {
        const auto& upstream = upstreams_.emplace_back(server_loop_, address, chosen.client);
        bind_gateway(servers_.emplace_back(server_loop_, chosen.server), server_loop_, upstream);
        address = servers_.back().listen(free_address(setup));
    }
    // One at a time, as the peers connect: thousands at once would overflow the listener's backlog.
    while (clients_.size() < setup.connections) {
        const auto& client = clients_.emplace_back(loop_, address, chosen.client);
        sides_.poll_until([&] {
            return client.is_connected() && servers_.back().connections() == clients_.size();
        });
    }
    if (setup.extra == extra::interceptors) {
        server().intercept(watch_outcome);
        for (auto& client : clients_) {
            client.intercept(watch_outcome);
        }
    }
}

void act_ends::bind_echo(const scenario& setup)
{
    switch (setup.method) {
    case method::at_once:
        if (has_orders(setup)) {
            server().bind("echo", [](order placed) { return placed; });
        } else {
            server().bind("echo", [](std::string_view text) { return text; });
        }
        break;
    case method::ticket:
        server().bind("echo", [](act::ticket<payload> reply, const payload& bytes) {
            std::move(reply).complete(bytes);
        });
        break;
    case method::coroutine:
        server().bind("echo", echo_as_coroutine);
        break;
    case method::shuffled:
        shuffler_.emplace(sides_.server(), setup.in_flight / 2,
                          [](held_reply&& held) { std::move(held.first).complete(held.second); });
        server().bind("echo", [this](act::ticket<payload> reply, const payload& bytes) {
            shuffler_->add({std::move(reply), bytes});
        });
        break;
    }
}

} // namespace bench::calls

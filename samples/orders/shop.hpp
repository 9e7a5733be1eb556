// The business logic. It knows nothing of how it is called, so any front door can use it. What it
// awaits has the deadline, the cancellation and the trace of the call that it works for.
#pragma once

#include "../codecs/redis.hpp"
#include "api.hpp"

#include <act/channel/channel.hpp>

#include <array>

namespace orders {

struct shop {
    shop(const act::initiator& loop, const act::endpoint& database,
         const std::vector<act::endpoint>& replicas, const act::channel_options& chosen = {})
        : redis{loop, database, chosen}, catalogue{loop, replicas, {.client = {.channel = chosen}}}
    {
    }

    template <class... Words>
    asio::awaitable<sample::redis::reply> ask(const Words&... words)
    {
        const std::array<std::string_view, sizeof...(Words)> command{words...};
        return redis.async_call<sample::redis::reply>(command, asio::use_awaitable);
    }

    act::channel<sample::redis::codec> redis;
    act::rpc::replica_set catalogue;
};

inline asio::awaitable<std::int64_t> price_of(shop& at, std::string item)
{
    const std::string key = "price:" + item;
    if (const auto cached = co_await at.ask("GET", key); !cached.text.empty()) {
        co_return std::stoi(cached.text);
    }
    const int cents = co_await at.catalogue.async_call(api::price, item);
    co_await at.ask("SET", key, std::to_string(cents), "EX", "60");
    co_return cents;
}

inline asio::awaitable<order> place(shop& at, std::string user, std::string item, int quantity)
{
    if (quantity < 1) {
        throw act::explain(act::errc::bad_arguments, "the quantity must be at least 1");
    }
    order placed{.item = item, .quantity = quantity};
    placed.cents = quantity * co_await price_of(at, item);
    placed.id = (co_await at.ask("INCR", "last-order")).integer;
    co_await at.ask("RPUSH", "orders:" + user, act::rpc::value::of(placed).bytes());
    co_return placed;
}

/// Up to 100 of a user's orders, oldest first.
inline asio::awaitable<std::vector<order>> orders_of(shop& at, std::string user, std::size_t first)
{
    const auto stored = co_await at.ask("LRANGE", "orders:" + user, std::to_string(first),
                                        std::to_string(first + 99));
    std::vector<order> page;
    page.reserve(stored.elements.size());
    for (const sample::redis::reply& each : stored.elements) {
        page.push_back(act::rpc::value::parse(each.text).as<order>());
    }
    co_return page;
}

} // namespace orders

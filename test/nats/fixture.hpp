#pragma once

#include "support/fixture.hpp"
#include "support/nats_server.hpp"

#include <act/nats.hpp>

#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace act::test {

/// A loop, and what tests of calls over NATS do with one.
struct calling_fixture : loop_fixture {
    /// Runs `start(tag)` to its one event.
    template <class T, class Start>
    event<T> outcome_of(Start start, const options& chosen = {})
    {
        const recorder<T> seen;
        start(loop.by_index(seen, chosen));
        run_until([&] { return seen.size() != 0; });
        return seen.only();
    }

    token start_call(const rpc::peer& to, std::string_view method, const rpc::value& params,
                     const recorder<rpc::value>& seen, const options& chosen = {})
    {
        return to.async_call<rpc::value>(method, params, loop.by_index(seen, chosen));
    }

    template <class... Args>
    static rpc::value args(const Args&... given)
    {
        return rpc::value::of(std::tie(given...));
    }

    event<rpc::value> call(const rpc::peer& to, std::string_view method,
                           const rpc::value& params = args(), const options& chosen = {})
    {
        return outcome_of<rpc::value>(
            [&](auto tag) { to.async_call<rpc::value>(method, params, std::move(tag)); }, chosen);
    }

    act::error readiness_of(const nats::service& served)
    {
        return outcome_of<void>([&](auto tag) { served.async_wait_ready(std::move(tag)); }).error;
    }

    /// Until a subscription has spread, or a connection is back. The method refuses the call.
    void call_until_answered(const rpc::peer& to, std::string_view method = "echo")
    {
        bool is_answered = false;
        run_until([&] {
            const options briefly{.timeout = std::chrono::seconds{1}};
            return is_answered = is_answered ||
                                 call(to, method, args(1, 2), briefly).error == errc::bad_arguments;
        });
    }

    void let_pass(clock::duration length)
    {
        run_until([end = clock::now() + length] { return clock::now() >= end; });
    }
};

/// A replica of the service `shop`.
struct shop_replica {
    shop_replica(calling_fixture& test, const nats::broker& through,
                 const rpc::options& chosen = {})
        : server{test.loop, chosen}, service{std::in_place, test.loop, through, server, "shop"}
    {
        server.bind("echo", [this](rpc::value_view x) {
            ++echoed;
            return x;
        });
        server.bind("hold", [this](ticket<int> call) { held.push_back(std::move(call)); });
        server.bind("note", [this](int number, std::string_view) { noted.push_back(number); });
        REQUIRE(!test.readiness_of(*service));
    }

    std::size_t echoed = 0;
    std::vector<ticket<int>> held;
    std::vector<int> noted;
    rpc::server server;
    std::optional<nats::service> service;
};

/// For tests that pause a server for as long as their own work takes.
inline const nats::broker_options outlasting_pauses{.peer_timeout = timeout::never()};

/// One server, with a shop and its client on connections of their own.
struct shop_fixture : calling_fixture {
    explicit shop_fixture(const std::string& configuration = "") : node{configuration} {}

    nats_server node;
    nats::broker broker{node.url(), outlasting_pauses};
    shop_replica shop{*this, nats::broker{node.url(), outlasting_pauses}};
    nats::client client{loop, broker, "shop"};
};

/// Whether a service can get ready there, and then answer. Its subject is `shop.0` in a new loop,
/// and never the same twice: the last attempt's service may still be leaving its queue group.
inline act::error try_broker(calling_fixture& test, const std::string& url,
                             const nats::broker_options& chosen = {})
{
    const std::string subject = fmt::format("shop.{}", test.loop.stats().started);
    const nats::broker broker{url, chosen};
    rpc::server server{test.loop};
    server.bind("echo", [](rpc::value_view x) { return x; });
    const nats::service service{test.loop, broker, server, subject};
    const act::error error = test.readiness_of(service);
    const nats::client client{test.loop, broker, subject};
    return error ? error : test.call(client, "echo", test.args(std::string(500'000, 'x'))).error;
}

inline void check_error(act::error error, errc kind, const std::string& text)
{
    CHECK(kind_of(error) == kind);
    CHECK_THAT(error.message(), contains(text));
}

} // namespace act::test

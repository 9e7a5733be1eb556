// A server with a few methods, and ways to call it that keep the tests short.
#pragma once

#include "support/fixture.hpp"

#include <act/rpc.hpp>

#include <asio/use_awaitable.hpp>

#include <deque>
#include <optional>
#include <string>
#include <tuple>

namespace act::test {

/// Packs its arguments as an array: the params of a call, or a whole message.
template <class... Elements>
rpc::value array_of(const Elements&... elements)
{
    return rpc::value::of(std::tie(elements...));
}

/// Calls, and gives the recorder that its events will go to.
inline recorder<rpc::value> begin_call(const initiator& loop, const rpc::peer& callee,
                                       std::string_view method,
                                       const rpc::value& params = array_of(),
                                       const options& chosen = {}, token* issued = nullptr)
{
    recorder<rpc::value> events;
    const token started =
        callee.async_call<rpc::value>(method, params, loop.by_index(events, chosen));
    if (issued != nullptr) {
        *issued = started;
    }
    return events;
}

class service_fixture : public loop_fixture {
public:
    explicit service_fixture(const rpc::options& chosen = {}) : server{std::in_place, loop, chosen}
    {
        bind_usual(*server);
        server->on_close([this](const rpc::peer&, act::error reason) { closes.push_back(reason); });
        address = server->listen("127.0.0.1:0");
    }

    /// `hold` and `await` put a ticket in `held`, for the test to answer.
    void bind_usual(rpc::methods& owner)
    {
        owner.bind("add", [](int a, int b) { return a + b; });
        owner.bind("echo", [](rpc::value given) { return given; });
        owner.bind("fail", [](const std::string& text) { throw explain(errc::failed, text); });
        owner.bind("hold", [this](ticket<rpc::value> reply) { held.push_back(std::move(reply)); });
        owner.bind("await", [this]() -> asio::awaitable<rpc::value> {
            const auto frame = frames;
            co_return co_await async_hold();
        });
    }

    /// Runs until the final event has come.
    event<rpc::value> outcome(const recorder<rpc::value>& call)
    {
        run_until([&] { return call.size() != 0 && !call.events().back().more; });
        return call.events().back();
    }

    event<rpc::value> call(const rpc::peer& callee, std::string_view method,
                           const rpc::value& params = array_of())
    {
        return outcome(begin_call(loop, callee, method, params));
    }

    /// One round trip, after which all that was sent before it has been served.
    void check_serves(const rpc::peer& callee)
    {
        const event<rpc::value> sum = call(callee, "add", array_of(1, 2));
        REQUIRE(sum.error == act::error{});
        CHECK(sum.value.as<int>() == 3);
    }

    ticket<rpc::value> take_held()
    {
        run_until([&] { return !held.empty(); });
        ticket<rpc::value> first = std::move(held.front());
        held.pop_front();
        return first;
    }

    act::error await_stop(const any_ticket& work)
    {
        run_until([&] { return work.stopped(); });
        return work.stop_reason();
    }

    act::error await_close()
    {
        run_until([&] { return !closes.empty(); });
        return closes.front();
    }

    std::deque<ticket<rpc::value>> held;
    /// Each running `await` has a copy.
    std::shared_ptr<int> frames = std::make_shared<int>();
    std::vector<act::error> closes;
    std::optional<rpc::server> server;
    endpoint address;

private:
    asio::awaitable<rpc::value> async_hold()
    {
        return loop.async<rpc::value>(asio::use_awaitable, [this](ticket<rpc::value> work) {
            held.push_back(std::move(work));
        });
    }
};

} // namespace act::test

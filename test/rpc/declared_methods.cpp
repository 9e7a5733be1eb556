// Methods that are declared once, and how their two ends may differ in age.

#include "service_fixture.hpp"

#include <act/rpc.hpp>

#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/use_awaitable.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace act::test::declared_methods {
namespace {

struct old_item {
    std::string product;
    MSGPACK_DEFINE(product)
};

struct new_item {
    std::string product;
    std::optional<int> quantity;
    MSGPACK_DEFINE(product, quantity)
};

struct old_map {
    std::string product;
    MSGPACK_DEFINE_MAP(product)
};

struct new_map {
    std::optional<int> quantity;
    std::string product;
    MSGPACK_DEFINE_MAP(quantity, product)
};

using maybe_text = std::optional<std::string>;

constexpr rpc::method<int(int, int)> sum{"sum", rpc::safe_to_repeat};
constexpr rpc::method<void()> ping{"ping"};
constexpr rpc::method<rpc::value(std::string, std::optional<double>, maybe_text)> show{"show"};
constexpr rpc::method<old_item(old_item)> old_order{"order"};
constexpr rpc::method<new_item(new_item, std::optional<bool>)> new_order{"order"};

static_assert(sum.name() == "sum" && sum.is_safe_to_repeat() && !ping.is_safe_to_repeat());

template <class Given, class Declared>
constexpr bool fits = rpc::detail::fit_of<Given, Declared>() != rpc::detail::argument_fit::none;

static_assert(fits<int, std::size_t> && fits<int, double> && fits<double, float> &&
              fits<std::chrono::seconds, std::chrono::milliseconds> &&
              fits<std::optional<std::string_view>, maybe_text>);
static_assert(!fits<double, int> && !fits<int, bool> && !fits<const char*, bool> &&
              !fits<std::nullptr_t, std::string> && !fits<std::optional<int>, int> &&
              !fits<std::optional<double>, std::optional<int>> && !fits<old_item, new_item>);

struct declared_fixture : service_fixture {
    declared_fixture()
    {
        // It answers with the arguments as they were sent.
        server->bind(show, [](const rpc::request& received, std::string_view, std::optional<double>,
                              std::optional<std::string_view>) { return received.params; });
    }

    template <class Signature, class... Given>
    auto ask(const rpc::method<Signature>& declared, Given&&... given)
    {
        const recorder<typename rpc::method<Signature>::result_type> ended;
        client.async_call(declared, std::forward<Given>(given)..., loop.by_index(ended));
        run_until([&] { return ended.size() != 0; });
        return ended.only();
    }

    rpc::client client{loop, address};
};

} // namespace

TEST_CASE_METHOD(declared_fixture, "a declared method may be bound in any of the three forms")
{
    const rpc::client upstream{loop, address};
    SECTION("at once")
    {
        server->bind(sum, [](int a, const int& b) { return a + b; });
    }
    SECTION("with a ticket, which it forwards")
    {
        server->bind(sum, [&](ticket<int> reply, int a, int b) {
            upstream.forward_call(std::move(reply), rpc::method<int(int, int)>{"add"}, a, b);
        });
    }
    SECTION("as a coroutine, which calls with no token")
    {
        server->bind(sum, [&](int a, const rpc::request&, int b) -> asio::awaitable<int> {
            static constexpr rpc::method<int(int, int)> by_name{"add"};
            co_return co_await upstream.async_call(by_name, a, b);
        });
    }
    CHECK(ask(sum, 1, 2).value == 3);
    CHECK(call(client, "sum", array_of(3, 4)).value.as<int>() == 7);
    CHECK(ask(sum, std::int64_t{1} << 32, 2).error == errc::bad_arguments);
}

TEST_CASE_METHOD(declared_fixture, "a declared method may be notified, or called by a thread")
{
    int pings = 0;
    server->bind(ping, [&] { ++pings; });
    server->bind(sum, [](int a, int b) { return a + b; });
    CHECK(!client.notify(ping));
    CHECK(!ask(ping).error);
    CHECK(pings == 2);

    event<int> plain;
    event<int> late;
    std::atomic<bool> is_done = false;
    std::thread caller{[&] {
        plain = client.call_blocking(sum, 1, 2);
        late = client.call_blocking(sum, 1, 2, options{.timeout = std::chrono::seconds{0}});
        is_done = true;
        asio::post(io, [] {});
    }};
    run_until([&] { return is_done.load(); });
    caller.join();
    CHECK(plain.value == 3);
    CHECK(late.error == errc::timed_out);
}

TEST_CASE_METHOD(declared_fixture, "empty optional arguments at the end are not sent")
{
    const maybe_text none;
    CHECK(ask(show, "a").value == array_of("a"));
    CHECK(ask(show, "a", std::nullopt, none).value == array_of("a"));
    CHECK(ask(show, std::string{"a"}, 2, none).value == array_of("a", 2.0));
    CHECK(ask(show, "a", std::nullopt, "c").value == array_of("a", none, "c"));

    // Another implementation, or an earlier release, may count on the nil of a call by name.
    CHECK(call(client, "show", array_of("a", none)).value == array_of("a", none));
}

TEST_CASE_METHOD(declared_fixture, "a method that is bound by name may get fewer arguments")
{
    server->bind("pad", [](std::optional<int> a, int b, std::optional<int> c, ticket<int> reply) {
        std::move(reply).complete(a.value_or(100) + b + c.value_or(10));
    });
    CHECK(call(client, "pad", array_of(1, 2, 3)).value.as<int>() == 6);
    CHECK(call(client, "pad", array_of(maybe_text{}, 2)).value.as<int>() == 112);
    CHECK(call(client, "pad", array_of(1)).error.message() ==
          "\"pad\" takes 2 to 3 arguments, not 1");
    CHECK(call(client, "pad", array_of(1, 2, 3, 4)).error == errc::bad_arguments);
}

TEST_CASE_METHOD(declared_fixture, "a declared call that starts later keeps what it viewed")
{
    const std::string original(GENERATE(std::size_t{3}, std::size_t{300}), 'x');
    std::string text = original;
    maybe_text note = original;
    const recorder<rpc::value> first;
    const recorder<rpc::value> second;
    const auto overwrite = [&] {
        text.assign(text.size(), '-');
        note->assign(text.size(), '-');
    };
    SECTION("with a lazy token")
    {
        auto by_parts = client.async_call(show, text, std::nullopt, asio::use_awaitable);
        auto packed = client.async_call(show, text.c_str(), 1.5, note, asio::use_awaitable);
        overwrite();
        asio::co_spawn(io, std::move(by_parts), loop.by_index(first));
        asio::co_spawn(io, std::move(packed), loop.by_index(second));
    }
    SECTION("from another thread")
    {
        const auto into = [](const recorder<rpc::value>& ended) {
            return [ended](std::error_code, rpc::value sent) mutable {
                ended(event<rpc::value>{.value = std::move(sent)});
            };
        };
        check_serves(client);
        std::thread{[&] {
            client.async_call(show, text, std::nullopt, into(first));
            client.async_call(show, text.c_str(), 1.5, note, into(second));
            overwrite();
        }}.join();
    }
    CHECK(outcome(first).value == array_of(original));
    CHECK(outcome(second).value == array_of(original, 1.5, original));
}

TEST_CASE_METHOD(declared_fixture, "a new caller can call an old server")
{
    server->bind(old_order, [](old_item given) { return given; });
    const new_item tea{"tea", 2};
    const event<new_item> reply = ask(new_order, tea, std::optional<bool>{});
    CHECK(reply.value.product == "tea");
    CHECK(!reply.value.quantity);
    CHECK(!ask(new_order, tea).error);
    CHECK(ask(new_order, tea, true).error.message() == "\"order\" takes 1 argument, not 2");
}

TEST_CASE_METHOD(declared_fixture, "an old caller can call a new server")
{
    server->bind(new_order, [](new_item given, std::optional<bool> is_urgent) {
        CHECK(!given.quantity);
        CHECK(!is_urgent);
        given.quantity = 1;
        return given;
    });
    CHECK(ask(old_order, old_item{"tea"}).value.product == "tea");
}

TEST_CASE("a struct that is sent with its names may gain an optional member anywhere")
{
    CHECK(rpc::value::of(new_map{2, "tea"}).as<old_map>().product == "tea");
    const auto newer = rpc::value::of(old_map{"tea"}).as<new_map>();
    CHECK(newer.product == "tea");
    CHECK(!newer.quantity);
}

} // namespace act::test::declared_methods

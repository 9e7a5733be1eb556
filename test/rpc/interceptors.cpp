// Interceptors at both ends: their order, their refusals, and that each sees an outcome once.

#include "wire_peer.hpp"

#include <stdexcept>

namespace act::test::intercepting {
namespace {

using namespace std::chrono_literals;

using lines = std::vector<std::string>;
using plain_step = std::function<void(rpc::intercepted_call&)>;
using waiting_step = std::function<asio::awaitable<void>(rpc::intercepted_call&)>;

enum class end : std::uint8_t { server, client, replica_set };

/// The interceptors go to one `end`, so that most tests hold for all three.
struct fixture : service_fixture {
    explicit fixture(end chosen = end::server, const rpc::options& limits = {})
        : service_fixture{limits}, at{chosen}
    {
    }

    template <class Step>
    void add(Step step)
    {
        at == end::server   ? server->intercept(std::move(step))
        : at == end::client ? client->intercept(std::move(step))
                            : set->intercept(std::move(step));
    }

    void add_log()
    {
        add(plain_step{[this](rpc::intercepted_call& call) {
            call.on_end([this, &call](const act::error& outcome) {
                log.push_back(call.method());
                outcomes.push_back(outcome);
            });
        }});
    }

    /// Each call waits for the test to answer a ticket in `held`.
    void add_wait()
    {
        add(waiting_step{[this](rpc::intercepted_call& /*call*/) -> asio::awaitable<void> {
            const auto frame = frames;
            co_await loop.async<rpc::value>(asio::use_awaitable, [this](ticket<rpc::value> work) {
                held.push_back(std::move(work));
            });
        }});
    }

    act::error next_outcome()
    {
        run_until([&] { return outcomes.size() > taken; });
        return outcomes[taken++];
    }

    void destroy_owner()
    {
        at == end::server ? server.reset() : at == end::client ? client.reset() : set.reset();
    }

    end at;
    lines log;
    std::vector<act::error> outcomes;
    std::size_t taken = 0;
    std::optional<rpc::client> client{std::in_place, loop, address};
    std::optional<rpc::replica_set> set{std::in_place, loop, std::vector{address}};
    rpc::peer callee = at == end::replica_set ? rpc::peer{*set} : rpc::peer{*client};
};

TEST_CASE("interceptors run in order and may change metadata, and their hooks run in reverse")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    const auto note = [&](rpc::intercepted_call& call, const std::string& name) {
        test.log.push_back(fmt::format("{} {}", name, call.params().to_string()));
        call.metadata().set("path", call.metadata().get("path").value_or("") + name);
        call.on_end([&test, &call, name](const act::error& /*outcome*/) {
            test.log.push_back(name + call.reply_metadata().get("cost").value_or("?"));
        });
        CHECK(call.time_left().duration() <= 20s);
        CHECK(call.time_left().duration() > 1s);
    };
    test.add(plain_step{[&](rpc::intercepted_call& call) { note(call, "a"); }});
    test.add(waiting_step{[&](rpc::intercepted_call& call) -> asio::awaitable<void> {
        co_await asio::post(test.io, asio::use_awaitable);
        note(call, "b");
    }});
    test.add(plain_step{[&](rpc::intercepted_call& call) { note(call, "c"); }});
    test.server->bind("path", [](const rpc::request& call, int /*number*/) {
        call.set_reply_metadata("cost", "9");
        return call.metadata.get("path");
    });
    const auto got =
        begin_call(test.loop, test.callee.with("path", "/"), "path", array_of(7), {.timeout = 20s});
    CHECK(test.outcome(got).value == rpc::value::of("/abc"));
    CHECK(test.log == lines{"a [7]", "b [7]", "c [7]", "c9", "b9", "a9"});
}

TEST_CASE("an interceptor refuses a call, or throws, and then nothing later runs")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    const plain_step check = [](rpc::intercepted_call& call) {
        if (call.metadata().get("how") == "refuse") {
            call.refuse(explain(errc::unauthenticated, "who?"));
        } else if (call.metadata().get("how") == "throw") {
            throw explain(errc::unauthenticated, "who?");
        }
    };
    test.add_log();
    if (GENERATE(false, true)) {
        test.add(check);
    } else {
        test.add(waiting_step{[&](rpc::intercepted_call& call) -> asio::awaitable<void> {
            co_await asio::post(test.io, asio::use_awaitable);
            check(call);
        }});
    }
    int passed = 0;
    test.add(plain_step{[&](rpc::intercepted_call& /*call*/) { ++passed; }});
    for (const char* const how : {"refuse", "throw"}) {
        for (const char* const method : {"hold", "not bound"}) {
            const act::error error = test.call(test.callee.with("how", how), method).error;
            CHECK(error == errc::unauthenticated);
            CHECK(error.message() == "who?");
            CHECK(test.next_outcome() == errc::unauthenticated);
        }
        static_cast<void>(test.callee.with("how", how).notify("hold", array_of()));
        CHECK(test.next_outcome() == errc::unauthenticated);
    }
    test.check_serves(test.callee);
    CHECK(passed == 1);
    CHECK(test.held.empty());
    CHECK(test.outcomes.size() == 7);
}

TEST_CASE("a hook sees each way in which a call can end, once")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    test.add_log();
    if (GENERATE(false, true)) {
        test.add(waiting_step{[](rpc::intercepted_call&) -> asio::awaitable<void> { co_return; }});
    }
    test.check_serves(test.callee);
    CHECK_FALSE(test.next_outcome());
    CHECK_FALSE(test.callee.notify("add", array_of(1, 2)));
    CHECK_FALSE(test.next_outcome());
    test.call(test.callee, "fail", array_of("why"));
    CHECK(test.next_outcome().message() == "why");
    test.call(test.callee, "add");
    CHECK(test.next_outcome() == errc::bad_arguments);
    test.call(test.callee, "not bound");
    CHECK(test.next_outcome() == errc::unknown_method);
    for (const char* const method : {"hold", "await"}) {
        CAPTURE(method);
        const auto answered = begin_call(test.loop, test.callee, method);
        test.take_held().complete(rpc::value::of(5));
        CHECK_FALSE(test.next_outcome());
        CHECK(test.outcome(answered).value == rpc::value::of(5));

        token issued;
        begin_call(test.loop, test.callee, method, array_of(), {}, &issued);
        const ticket<rpc::value> unwanted = test.take_held();
        test.loop.cancel(issued);
        CHECK(test.next_outcome() == errc::cancelled);
        CHECK(test.await_stop(unwanted) == errc::cancelled);
    }
    begin_call(test.loop, test.callee, "await");
    const ticket<rpc::value> lost = test.take_held();
    test.callee.close();
    CHECK(test.next_outcome() == errc::disconnected);
    test.await_stop(lost);
    test.io.poll();
    CHECK(test.outcomes.size() == test.taken);
}

TEST_CASE("a cancel or a deadline reaches an interceptor that waits, and the method never runs")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    test.add_log();
    test.add_wait();
    token issued;
    const auto cancelled = begin_call(test.loop, test.callee, "hold", array_of(), {}, &issued);
    const ticket<rpc::value> waiting = test.take_held();
    CHECK(waiting.time_left().is_finite());
    test.loop.cancel(issued);
    CHECK(test.await_stop(waiting) == errc::cancelled);
    CHECK(test.outcome(cancelled).error == errc::cancelled);
    CHECK(test.next_outcome() == errc::cancelled);

    // Here the interceptor ends in the same moment.
    const auto raced = begin_call(test.loop, test.callee, "hold", array_of(), {}, &issued);
    test.take_held().complete({});
    test.loop.cancel(issued);
    CHECK(test.outcome(raced).error == errc::cancelled);
    CHECK(test.next_outcome() == errc::cancelled);
    test.held.clear();

    const auto late = begin_call(test.loop, test.callee, "hold", array_of(), {.timeout = 10ms});
    CHECK(test.outcome(late).error == errc::timed_out);
    test.held.clear();
}

TEST_CASE("once the owner is destroyed no hook runs, no interceptor resumes, and the call ends")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    const std::string stage =
        GENERATE("in an interceptor", "while one waits", "after it", "in the method", "in a hook");
    CAPTURE(test.at, stage);
    test.add_log();
    test.add(plain_step{[&](rpc::intercepted_call& call) {
        call.on_end([&](const act::error& /*outcome*/) { test.destroy_owner(); });
        if (stage == "in an interceptor") {
            test.destroy_owner();
        }
    }});
    test.add_wait();
    const auto pending = begin_call(test.loop, test.callee, "hold");
    ticket<rpc::value> waiting;
    if (stage != "in an interceptor") {
        waiting = test.take_held();
        if (stage != "while one waits") {
            std::exchange(waiting, {}).complete({});
        }
        if (stage == "in the method" || stage == "in a hook") {
            waiting = test.take_held();
        }
        stage == "in a hook" ? std::move(waiting).complete({}) : test.destroy_owner();
    }
    CHECK(test.outcome(pending).error ==
          (stage == "in a hook" ? act::error{} : errc::disconnected));
    test.run_until([&] { return test.frames.use_count() == 1; });
    CHECK(test.outcomes.empty());
    test.held.clear();
}

TEST_CASE("a proactor may be destroyed at any step of an intercepted call")
{
    const auto frames = std::make_shared<int>();
    bool is_answered = false;
    for (int steps = 0; !is_answered; ++steps) {
        asio::io_context io;
        std::optional<proactor> loop{std::in_place, io};
        const waiting_step step = [&](rpc::intercepted_call& call) -> asio::awaitable<void> {
            call.on_end([&, kept = frames](const act::error& /*outcome*/) { CHECK(loop); });
            co_await asio::post(io, asio::use_awaitable);
            CHECK(loop);
        };
        rpc::server server{*loop};
        server.bind("echo", [](rpc::value given) { return given; });
        rpc::client client{*loop, server.listen("127.0.0.1:0")};
        server.intercept(step);
        client.intercept(step);
        const auto pending = begin_call(*loop, client, "echo", array_of(1));
        for (int step_number = 0; step_number < steps && pending.size() == 0; ++step_number) {
            io.run_one();
        }
        is_answered = pending.size() != 0;
        loop.reset();
        io.poll();
    }
    CHECK(frames.use_count() == 1);
}

TEST_CASE("an interceptor may close its connection")
{
    fixture test{GENERATE(end::server, end::client, end::replica_set)};
    test.add_log();
    if (GENERATE(false, true)) {
        test.add(waiting_step{[](rpc::intercepted_call&) -> asio::awaitable<void> { co_return; }});
    }
    test.add(plain_step{[](rpc::intercepted_call& call) { call.other_end().close(); }});
    CHECK(test.call(test.callee, "hold").error == errc::disconnected);
    CHECK(test.next_outcome() == errc::disconnected);
    CHECK(test.held.empty());
    CHECK(test.outcomes.size() == 1);
}

TEST_CASE_METHOD(fixture, "an interceptor's or a hook's exception goes to the owner only")
{
    lines reports;
    server->on_exception([&](const rpc::exception_report& report) {
        reports.push_back(fmt::format("{}: {}", report.method, report.error.message()));
    });
    add_log();
    add(waiting_step{[](rpc::intercepted_call& call) -> asio::awaitable<void> {
        if (call.method() == "hold") {
            throw std::runtime_error{"secret"};
        }
        call.on_end([](const act::error& /*outcome*/) { throw std::runtime_error{"late"}; });
        co_return;
    }});
    CHECK_THAT(call(callee, "hold").error.message(), contains("internal error"));
    check_serves(callee);
    run_until([&] { return reports.size() == 2; });
    CHECK(reports == lines{"hold: secret", "add: late"});
    CHECK(log == lines{"hold", "add"});
}

TEST_CASE("a server's leading interceptors see calls that are shed or over a limit")
{
    fixture test{end::server, {.max_concurrent = 1}};
    test.add_log();
    const auto first = begin_call(test.loop, test.callee, "hold");
    CHECK(test.call(test.callee, "hold").error == errc::overloaded);
    CHECK(test.next_outcome() == errc::overloaded);

    wire_peer remote{test, *test.server};
    remote.send(array_of(2, "act.metadata", array_of("k", std::string(rpc::max_metadata, 'x'))));
    remote.send(array_of(0, 1, "add", array_of(1, 2)));
    CHECK(test.next_outcome() == errc::too_large);
    test.held.clear();
}

TEST_CASE_METHOD(fixture, "a drain finishes a call that is still in an interceptor")
{
    add_log();
    add_wait();
    const auto early = begin_call(loop, callee, "add", array_of(1, 2));
    ticket<rpc::value> waiting = take_held();
    const recorder<void> drained;
    server->async_drain(loop.by_index(drained));
    CHECK(call(callee, "add").error == errc::shut_down);
    CHECK(drained.size() == 0);
    std::move(waiting).complete({});
    CHECK(outcome(early).value == rpc::value::of(3));
    run_until([&] { return drained.size() != 0; });
    CHECK(outcomes == std::vector<act::error>{errc::shut_down, {}});
}

TEST_CASE("calls keep their order through coroutines that do not wait")
{
    fixture test{GENERATE(end::server, end::client)};
    test.add(waiting_step{[](rpc::intercepted_call&) -> asio::awaitable<void> { co_return; }});
    std::vector<int> seen;
    test.server->bind("note", [&](int number) { seen.push_back(number); });
    for (int number = 0; number < 200; ++number) {
        CHECK_FALSE(test.callee.notify("note", array_of(number)));
    }
    test.check_serves(test.callee);
    CHECK(seen.size() == 200);
    CHECK(std::ranges::is_sorted(seen));
}

TEST_CASE("a set's interceptor sees a call once, and each attempt has its metadata")
{
    fixture test{end::replica_set};
    test.add_log();
    test.add(plain_step{[](rpc::intercepted_call& call) { call.metadata().set("key", "value"); }});
    lines keys;
    test.server->intercept(plain_step{[&](rpc::intercepted_call& call) {
        keys.push_back(call.metadata().get("key").value_or(""));
        if (keys.size() == 1) {
            call.refuse(errc::overloaded);
        }
    }});
    test.check_serves(test.callee);
    CHECK(keys == lines{"value", "value"});
    CHECK(test.outcomes == std::vector<act::error>{{}});
}

} // namespace
} // namespace act::test::intercepting

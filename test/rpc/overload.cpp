// What overload needs real sockets for. The rest is in `sim/overload_*.cpp`.

#include "wire_peer.hpp"

#include <thread>

namespace act::test {

TEST_CASE("a burst of calls that can all be answered in time is not shed")
{
    service_fixture test;
    test.server->bind("later", [](ticket<int> done, int a) { std::move(done).complete(int{a}); });
    const rpc::client client{test.loop, test.address};
    test.check_serves(client);
    const char* const method = GENERATE("echo", "later");
    int answered = 0;
    for (int number = 0; number < 20'000; ++number) {
        client.async_call<int>(method, std::tuple{number},
                               test.loop.by_index([&answered, number](const event<int>& done) {
                                   answered += !done.error && done.value == number ? 1 : 0;
                               }));
    }
    test.run_until([&] { return test.loop.stats().pending == 0; });
    CHECK(answered == 20'000);
}

TEST_CASE("a peer that has closed its half gets the replies to the calls that were waiting")
{
    service_fixture test{{.channel = {.max_unread_replies = 1000}}};
    test.server->bind("slow", [] { std::this_thread::sleep_for(std::chrono::milliseconds{2}); });
    wire_peer remote{test, *test.server};
    const int slow_calls = GENERATE(1, 2, 3);
    std::string requests;
    for (int id = 0; id < 6; ++id) {
        requests +=
            array_of(0, id, std::string{id < slow_calls ? "slow" : "large"}, array_of()).bytes();
    }
    test.server->bind("large", [] { return std::string(300'000, 'x'); });
    remote.send(requests);
    remote.end_output();
    for (int id = 0; id < 6; ++id) {
        CHECK(remote.next().as<std::vector<rpc::value>>().at(1).as<int>() == id);
    }
    remote.expect_end();
}

TEST_CASE("a method that was held back in the input may destroy the proactor")
{
    service_fixture test;
    std::optional<proactor> serving{std::in_place, test.io};
    rpc::server server{*serving};
    server.bind("slow", [] { std::this_thread::sleep_for(std::chrono::milliseconds{2}); });
    server.bind("note", [] {});
    server.bind("end", [&] { serving.reset(); });
    wire_peer remote{test, server};
    // The notification has to wait for the next slice, and so pauses the input.
    std::string requests{array_of(0, 1, "slow", array_of()).bytes()};
    for (const char* const method : {"note", "end", "note"}) {
        requests += array_of(2, method, array_of()).bytes();
    }
    remote.send(requests);
    test.run_until([&] { return !serving; });
}

TEST_CASE("calls that were given up while the server stood still never start")
{
    loop_fixture callers;
    asio::io_context paused;
    const proactor serving{paused};
    rpc::server server{serving};
    int runs = 0;
    server.bind("count", [&runs] { return ++runs; });
    const rpc::client client{callers.loop, server.listen("127.0.0.1:0")};
    const auto count = [&] {
        const recorder<rpc::value> call = begin_call(callers.loop, client, "count");
        callers.run_until([&] {
            paused.poll();
            return call.size() != 0;
        });
        return call.only().value.as<int>();
    };
    CHECK(count() == 1);

    const int calls = GENERATE(1, 200);
    recorder<rpc::value> late;
    for (int made = 0; made < calls; ++made) {
        late = begin_call(callers.loop, client, "count", array_of(), {.timeout = 50ms});
    }
    callers.run_until([&] { return callers.loop.stats().pending == 0; });
    callers.io.poll();
    CHECK(late.only().error == errc::timed_out);
    CHECK(count() == 2);
}

} // namespace act::test

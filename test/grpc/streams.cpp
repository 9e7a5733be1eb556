// The three kinds of stream, with act at both ends.

#include "fixture.hpp"

namespace act::test::grpc_streams {
namespace {

constexpr auto await = asio::use_awaitable;

TEST_CASE("grpc: each kind of stream carries every item in order")
{
    const bool gzip = GENERATE(false, true);
    const auto [count, size] =
        GENERATE(std::pair{0, 0}, std::pair{3000, 1}, std::pair{12, 400'000});
    grpc_fixture test{grpc::speaking({}, {.gzip = gzip}), grpc::speaking({}, {.gzip = gzip})};
    const std::string text(static_cast<std::size_t>(size), 'x');
    const int items = count;
    const act::error error = test.run_coroutine([&]() -> asio::awaitable<void> {
        const auto down = co_await test.client.async_call(Notes::Count, note(items, text), await);
        int seen = 0;
        while (const std::optional<Note> next = co_await down.async_next(await)) {
            seen += next->number() == seen && next->text() == text ? 1 : 0;
        }
        CHECK(seen == items);

        const auto up = co_await test.client.async_call(Notes::Sum, await);
        for (int sent = 0; sent < items; ++sent) {
            co_await up.async_write(note(2, text), await);
        }
        const Note sum = co_await up.async_finish(await);
        CHECK(sum.number() == 2 * items);

        const auto both = co_await test.client.async_call(Notes::Chat, await);
        for (int turn = 0; turn < std::min(items, 20); ++turn) {
            co_await both.async_write(note(turn, text), await);
            const std::optional<Note> back = co_await both.async_next(await);
            CHECK(back.value().number() == turn);
        }
        both.finish();
        const std::optional<Note> end = co_await both.async_next(await);
        CHECK_FALSE(end);
    });
    CHECK(error.message() == act::error{}.message());
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a reader that stops holds up its own stream, and no other call")
{
    const recorder<rpc::stream_reader<Note>> opened;
    client.async_call(Notes::Count, note(1'000'000, std::string(1000, 'x')), loop.by_index(opened));
    rpc::stream_reader<Note> items = outcome(opened).value;
    opened.events().clear();
    run_until([&] { return counted > 1000; });
    for (int before = -1; std::exchange(before, counted) != counted;) {
        check_serves(client);
        check_serves(client);
    }
    CHECK(counted < 3000);

    const recorder<std::optional<Note>> first;
    items.async_next(loop.by_index(first));
    CHECK(outcome(first).value.value().number() == 0);
    items = {};
    run_until([&] { return loop.stats().pending == 0; });
}

TEST_CASE_METHOD(grpc_fixture, "grpc: many unread streams of large items hold up no other call")
{
    const recorder<rpc::stream_reader<Note>> opened;
    const Note endless = note(1'000'000, std::string(1 << 20, 'x'));
    for (int count = 0; count < 12; ++count) {
        client.async_call(Notes::Count, endless, loop.by_index(opened));
    }
    run_until([&] { return counted >= 24; });
    for (int before = -1; std::exchange(before, counted) != counted;) {
        let_pass(30ms);
    }
    CHECK(server->bytes_in_use() > 8 << 20);
    CHECK_FALSE(call(client, Notes::Echo.name(), {}, {.timeout = 10s}).error);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a quiet stream does not keep the buffer of a large reply")
{
    server->bind("watch", [&](ticket<Note> stream, const Note& first) {
        CHECK(stream.emit(first) == emitted::accepted);
        held.push_back(std::move(stream));
    });
    const recorder<rpc::stream_reader<Note>> opened;
    for (std::size_t count = 1; count <= 12; ++count) {
        CHECK_FALSE(call(client, Notes::Echo.name(), note(0, std::string(2 << 20, 'x'))).error);
        client.async_call<rpc::stream_reader<Note>>("watch", std::tuple{note(1)},
                                                    loop.by_index(opened));
        run_until([&] { return held.size() == count; });
    }
    check_serves(client);
    CHECK(server->bytes_in_use() < 12 << 20);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a method that stops reading holds up the writer")
{
    server->bind("stuck", [&](ticket<Note> reply, const rpc::stream_reader<Note>&) {
        held.push_back(std::move(reply));
    });
    int written = 0;
    const recorder<void> writer;
    const auto write = [&]() -> asio::awaitable<void> {
        const auto up =
            co_await client.async_call<rpc::upload<Note, Note>>("stuck", std::tuple{}, await);
        for (const Note item = note(0, std::string(1000, 'x'));; ++written) {
            co_await up.async_write(item, await);
        }
    };
    spawn(loop, {}, write, loop.by_index(writer));
    run_until([&] { return written > 1000; });
    for (int before = -1; std::exchange(before, written) != written;) {
        check_serves(client);
        check_serves(client);
    }
    CHECK(written < 2000);
    take_held().fail(errc::aborted);
    CHECK(outcome(writer).error == errc::aborted);
}

TEST_CASE_METHOD(
    grpc_fixture,
    "grpc: a stream's error follows its items, through an interceptor and a replica set")
{
    rpc::replica_set replicas{loop, {address}, {.client = grpc::speaking()}};
    std::vector<act::error> outcomes;
    replicas.intercept([&](rpc::intercepted_call& call) {
        call.on_end([&](const act::error& outcome) { outcomes.push_back(outcome); });
    });
    int seen = 0;
    const act::error error = run_coroutine([&]() -> asio::awaitable<void> {
        const auto both = co_await replicas.async_call(Notes::Chat, await);
        for (const int number : {1, 2, -1}) {
            co_await both.async_write(note(number), await);
        }
        while (const std::optional<Note> next = co_await both.async_next(await)) {
            ++seen;
        }
    });
    CHECK(error == errc::out_of_range);
    CHECK(seen == 2);
    CHECK(outcomes == std::vector<act::error>{errc::out_of_range});
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a caller's stream that is dropped is never taken for whole")
{
    act::error ending;
    server->bind("sum", [&](ticket<Note> reply, const rpc::stream_reader<Note>& in) {
        held.push_back(std::move(reply));
        in.async_next(
            loop.by_index([&](const event<std::optional<Note>>& next) { ending = next.error; }));
    });
    const recorder<rpc::upload<Note, Note>> opened;
    client.async_call<rpc::upload<Note, Note>>("sum", std::tuple{}, loop.by_index(opened));
    const ticket<Note> work = take_held();
    opened.events().clear();
    run_until([&] { return ending && work.stopped(); });
    CHECK(ending == errc::cancelled);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: health answers a check, and tells a watcher of each change")
{
    // The messages of that service have a text and a number in their first field.
    const auto status_in = [](const rpc::value& message) { return int{message.bytes().back()}; };
    const grpc::health health{*server};
    const auto check = [&](const std::string& service) {
        const recorder<rpc::value> seen;
        const Note asked = note(0, service);
        client.async_call<rpc::value>("grpc.health.v1.Health/Check", std::tie(asked),
                                      loop.by_index(seen));
        return outcome(seen);
    };
    CHECK(status_in(check("").value) == 1);
    CHECK(check("notes").error == errc::not_found);

    std::vector<int> watched;
    CHECK_FALSE(run_coroutine([&]() -> asio::awaitable<void> {
        const Note asked = note(0, "notes");
        const auto changes = co_await client.async_call<rpc::stream_reader<rpc::value>>(
            "grpc.health.v1.Health/Watch", std::tie(asked), await);
        while (const std::optional<rpc::value> next = co_await changes.async_next(await)) {
            watched.push_back(status_in(*next));
            watched.size() == 1 ? health.set_serving("notes", true) : health.shut_down();
        }
    }));
    CHECK(watched == std::vector{3, 1, 2});
    CHECK(status_in(check("").value) == 2);
}

} // namespace
} // namespace act::test::grpc_streams

// Streams with their own types: from the server, from the caller, and both at once.

#include "wire_peer.hpp"

namespace act::test::typed_streams {
namespace {

using namespace std::chrono_literals;

using text = std::string;
using texts = rpc::stream<text>;
using reader = rpc::stream_reader<text>;
using writer = rpc::stream_writer<text>;

constexpr rpc::method<texts(int, std::size_t)> repeat{"repeat"};
constexpr rpc::method<text(texts)> join{"join"};
constexpr rpc::method<texts(texts)> mirror{"mirror"};
/// The test itself plays this method, through `served`.
constexpr rpc::method<texts(texts)> manual{"manual"};

struct fixture : service_fixture {
    explicit fixture(const rpc::options& chosen = {}) : service_fixture{chosen}
    {
        server->bind(repeat,
                     [this](writer out, int count, std::size_t size) -> asio::awaitable<void> {
                         const auto frame = frames;
                         for (; written < count; ++written) {
                             co_await out.async_write(text(size, 'x'));
                         }
                     });
        server->bind(join, [this](reader in) -> asio::awaitable<text> {
            const auto frame = frames;
            text all;
            while (const std::optional<text> next = co_await in.async_next()) {
                all += *next;
            }
            co_return all;
        });
        server->bind(mirror, [this](reader in, writer out) -> asio::awaitable<void> {
            const auto frame = frames;
            while (const std::optional<text> next = co_await in.async_next()) {
                if (next == "stop") {
                    throw explain(errc::not_found, "stopped");
                }
                co_await out.async_write(*next);
            }
        });
        server->bind(manual, [this](ticket<text> reply, reader in) {
            served.emplace_back(std::move(reply), std::move(in));
        });
    }

    template <class T>
    event<T> awaited(const recorder<T>& seen)
    {
        run_until([&] { return seen.size() != 0; });
        return seen.only();
    }

    template <class End>
    End open(const rpc::peer& to, std::string_view method, const rpc::value& params = array_of(),
             const options& chosen = {})
    {
        const recorder<End> opened;
        to.async_call<End>(method, params, loop.by_index(opened, chosen));
        End result = awaited(opened).value;
        opened.events().clear();
        return result;
    }

    rpc::duplex<text, text> open_both(std::string_view method, const options& chosen = {})
    {
        return open<rpc::duplex<text, text>>(client, method, array_of(), chosen);
    }

    recorder<std::optional<text>> begin_read(const reader& from, const options& chosen = {})
    {
        recorder<std::optional<text>> seen;
        from.async_next(loop.by_index(seen, chosen));
        return seen;
    }

    recorder<void> begin_write(const writer& to, const text& item, const options& chosen = {})
    {
        recorder<void> seen;
        to.async_write(item, loop.by_index(seen, chosen));
        return seen;
    }

    event<std::optional<text>> read(const reader& from) { return awaited(begin_read(from)); }
    act::error write(const writer& to, const text& item)
    {
        return awaited(begin_write(to, item)).error;
    }

    event<text> finish(const rpc::upload<text, text>& sent)
    {
        const recorder<text> seen;
        sent.async_finish(loop.by_index(seen));
        return awaited(seen);
    }

    /// Until round trips no longer change `count()`.
    void settle(const std::function<std::size_t()>& count)
    {
        for (std::size_t before = count() + 1; before != count();) {
            before = count();
            for (int trip = 0; trip < 4; ++trip) {
                check_serves(client);
            }
        }
    }

    std::pair<ticket<text>, reader>& await_served()
    {
        run_until([&] { return !served.empty(); });
        return served.front();
    }

    void await_no_frames()
    {
        run_until([&] { return frames.use_count() == 1; });
    }

    int written = 0;
    std::deque<std::pair<ticket<text>, reader>> served;
    rpc::client client{loop, address};
};

asio::awaitable<text> use_all_three(rpc::peer to)
{
    text all;
    const reader items = co_await to.async_call(repeat, 2, 3U);
    while (const std::optional<text> next = co_await items.async_next()) {
        all += *next + " ";
    }

    const rpc::upload<text, text> parts = co_await to.async_call(join);
    co_await parts.async_write("a");
    co_await parts.async_write(all);
    all = co_await parts.async_finish();

    const rpc::duplex<text, text> both = co_await to.async_call(mirror);
    co_await both.async_write(all);
    both.finish();
    while (const std::optional<text> next = co_await both.async_next()) {
        all += *next;
    }
    co_return all;
}

TEST_CASE_METHOD(fixture, "a coroutine streams in each direction, also intercepted and balanced")
{
    rpc::replica_set set{loop, {address}};
    if (GENERATE(false, true)) {
        const auto pass = [](rpc::intercepted_call&) -> asio::awaitable<void> { co_return; };
        server->intercept(pass);
        client.intercept(pass);
        set.intercept(pass);
    }
    for (const rpc::peer& to : {rpc::peer{client}, rpc::peer{set}}) {
        written = 0;
        const recorder<text> result;
        spawn(loop, {}, use_all_three(to), loop.by_index(result));
        CHECK(awaited(result).error == act::error{});
        CHECK(result.only().value == "axxx xxx axxx xxx ");
    }
}

TEST_CASE_METHOD(fixture, "a stream may be empty, and its end can be read again")
{
    const auto items = open<reader>(client, "repeat", array_of(0, 1));
    for (int again = 0; again < 2; ++again) {
        const auto end = read(items);
        CHECK((!end.error && !end.value));
    }
    const auto parts = open<rpc::upload<text, text>>(client, "join");
    CHECK(finish(parts).error == act::error{});
    CHECK(finish(parts).error == errc::failed_precondition);
    CHECK(write(parts, "late") == errc::failed_precondition);
}

TEST_CASE_METHOD(fixture, "a method's error follows its items, and fails the caller's writes")
{
    const auto both = open_both("mirror");
    CHECK_FALSE(write(both, "a"));
    CHECK_FALSE(write(both, "stop"));
    CHECK(read(both).value == "a");
    CHECK(read(both).error.message() == "stopped");
    CHECK(write(both, "b") == errc::not_found);

    const auto unknown = open_both("not bound");
    CHECK(write(unknown, "a") == errc::unknown_method);
    CHECK(read(unknown).error == errc::unknown_method);
}

TEST_CASE_METHOD(fixture, "a method's writes wait while its caller does not read")
{
    constexpr int count = 600;
    constexpr std::size_t size = 10'000;
    const rpc::replica_set set{loop, {address}};
    const rpc::peer to =
        GENERATE(false, true) ? rpc::peer{client} : set.with(rpc::reply_metadata{});
    const auto items = open<reader>(to, "repeat", array_of(count, size));
    CHECK(read(items).value);
    settle([&] { return written; });
    CHECK(written < count / 2);
    int taken = 1;
    while (read(items).value) {
        ++taken;
    }
    CHECK(taken == count);
}

TEST_CASE_METHOD(fixture, "a caller's writes wait until the method reads, and then for its window")
{
    const auto both = open_both("manual");
    const recorder<void> done;
    for (int number = 0; number < 100; ++number) {
        both.async_write(text(10'000, static_cast<char>(number)), loop.by_index(done));
    }
    both.finish();
    const reader in = await_served().second;
    settle([&] { return done.size(); });
    CHECK(done.size() == 0);
    for (int number = 0; number < 100; ++number) {
        CHECK(read(in).value.value_or("x").front() == number);
        if (number == 0) {
            settle([&] { return done.size(); });
            CHECK(done.size() < 30);
        }
    }
    const auto end = read(in);
    CHECK((!end.error && !end.value));
    std::move(served.front().first).complete("last");
    CHECK(read(both).value == "last");
    CHECK_FALSE(read(both).value);
}

TEST_CASE_METHOD(fixture, "a read or a write that times out loses nothing, and the call goes on")
{
    const auto both = open_both("mirror");
    CHECK(awaited(begin_read(both, {.timeout = 1ms})).error == errc::timed_out);
    const auto first = begin_read(both);
    CHECK(read(both).error == errc::failed_precondition);
    CHECK_FALSE(write(both, "a"));
    CHECK(awaited(first).value == "a");

    const auto unread = open_both("manual");
    CHECK(awaited(begin_write(unread, "dropped", {.timeout = 1ms})).error == errc::timed_out);
    begin_write(unread, "sent");
    CHECK(read(await_served().second).value == "sent");
}

TEST_CASE_METHOD(fixture, "a write fails when its call ends, although earlier items are unread")
{
    const auto both = open_both("manual");
    ticket<text>& reply = await_served().first;
    for (int number = 0; number < 50; ++number) {
        CHECK(reply.emit(text(10'000, 'x')) == emitted::accepted);
    }
    const auto blocked = begin_write(both, "never read");
    check_serves(client);
    const bool is_lost = GENERATE(false, true);
    is_lost ? server.reset() : std::move(reply).fail(errc::not_found);
    CHECK(awaited(blocked).error == (is_lost ? errc::disconnected : errc::not_found));
    CHECK(read(both).value);
}

TEST_CASE_METHOD(fixture, "a stream that is dropped or cut off is never taken for a whole one")
{
    auto both = open_both("manual");
    const auto reading = begin_read(await_served().second);
    if (GENERATE(false, true)) {
        both = {};
    } else {
        client.close();
        CHECK(read(both).error == errc::disconnected);
        CHECK(write(both, "a") == errc::disconnected);
    }
    CHECK(awaited(reading).error);
    CHECK(await_stop(served.front().first));
}

TEST_CASE_METHOD(fixture, "a stream is cancelled by its caller, its group or its parent")
{
    const text how = GENERATE("caller", "group", "closed group", "destroyed group", "parent");
    CAPTURE(how);
    std::optional<group> members{std::in_place, loop};
    const ticket<void> parent = loop.start<void>(recorder<void>{});
    const auto both = open_both("manual", {.parent = parent.token(), .group = *members});
    const auto reading = begin_read(both);
    const auto writing = begin_write(both, "never read");
    await_served();
    const recorder<void> closed;
    if (how == "caller") {
        both.cancel();
    } else if (how == "group") {
        members->cancel();
    } else if (how == "closed group") {
        members->async_close(loop.by_index(closed));
        CHECK_FALSE(awaited(closed).error);
    } else if (how == "destroyed group") {
        members.reset();
    } else {
        loop.cancel(parent.token());
    }
    CHECK(awaited(reading).error == errc::cancelled);
    CHECK(awaited(writing).error == errc::cancelled);
    CHECK(write(both, "late") == errc::cancelled);
    CHECK(await_stop(served.front().first) == errc::cancelled);
}

TEST_CASE_METHOD(fixture,
                 "a cancel drops the items that were not read, even after their call ended")
{
    const auto items = open<reader>(client, "repeat", array_of(3, 1));
    CHECK(read(items).value);
    check_serves(client);
    items.cancel();
    CHECK(read(items).error == errc::cancelled);
}

TEST_CASE_METHOD(fixture, "the timeout of the call that opens a stream covers all of it")
{
    wire_peer silent{*this};
    const rpc::client own{loop, silent.other_end()};
    const auto both = open<rpc::duplex<text, text>>(own, "m", array_of(), {.timeout = 10ms});
    CHECK(write(both, "a") == errc::timed_out);
    CHECK(read(both).error == errc::timed_out);
}

TEST_CASE_METHOD(fixture, "streams may outlive their server and their client")
{
    std::optional<rpc::client> own{std::in_place, loop, address};
    const auto items = open<reader>(*own, "repeat", array_of(1000, 10'000));
    const auto parts = open<rpc::upload<text, text>>(*own, "join");
    const auto both = open<rpc::duplex<text, text>>(*own, "manual");
    if (GENERATE(false, true)) {
        CHECK(read(items).value);
        CHECK_FALSE(write(parts, "a"));
        await_served();
    }
    GENERATE(false, true) ? server.reset() : own.reset();
    CHECK(write(both, "a") == errc::disconnected);
    CHECK(finish(parts).error == errc::disconnected);
    while (read(items).value) {
    }
    CHECK(read(items).error == errc::disconnected);
    await_no_frames();
    if (!served.empty()) {
        CHECK(read(served.front().second).error);
    }
}

TEST_CASE("a proactor may be destroyed at any step of a stream")
{
    bool is_over = false;
    for (int steps = 0; !is_over; ++steps) {
        asio::io_context io;
        rpc::duplex<text, text> both;
        std::optional<proactor> loop{std::in_place, io};
        rpc::server server{*loop};
        server.bind(mirror, [](reader in, writer out) -> asio::awaitable<void> {
            const std::optional<text> next = co_await in.async_next();
            co_await out.async_write(next.value_or(""));
        });
        const rpc::client client{*loop, server.listen("127.0.0.1:0")};
        const recorder<rpc::duplex<text, text>> opened;
        const recorder<std::optional<text>> seen;
        client.async_call<rpc::duplex<text, text>>("mirror", array_of(), loop->by_index(opened));
        while (opened.size() == 0) {
            io.run_one();
        }
        both = opened.only().value;
        both.async_write(text{"a"}, loop->by_index(recorder<void>{}));
        both.async_next(loop->by_index(seen));
        for (int step = 0; step < steps && seen.size() == 0; ++step) {
            io.run_one();
        }
        is_over = seen.size() != 0;
        loop.reset();
        both.finish();
        io.poll();
    }
}

TEST_CASE_METHOD(fixture, "a drain waits for a stream")
{
    const auto parts = open<rpc::upload<text, text>>(client, "join");
    CHECK_FALSE(write(parts, "a"));
    const recorder<void> drained;
    server->async_drain(loop.by_index(drained));
    CHECK(write(open_both("mirror"), "b") == errc::shut_down);
    CHECK_FALSE(write(parts, "c"));
    CHECK(finish(parts).value == "ac");
    CHECK_FALSE(awaited(drained).error);
}

TEST_CASE_METHOD(fixture, "an upload moves to another attempt if the first was refused")
{
    int attempts = 0;
    server->intercept([&](rpc::intercepted_call& call) {
        if (++attempts == 1) {
            call.refuse(errc::overloaded);
        }
    });
    const rpc::replica_set set{loop, {address}};
    const auto parts = open<rpc::upload<text, text>>(set, "join");
    begin_write(parts, "a");
    CHECK(finish(parts).value == "a");
    CHECK(attempts == 2);
}

TEST_CASE_METHOD(fixture, "an upload that follows the close of an idle connection takes the next")
{
    std::optional<rpc::peer> accepted;
    server->on_open([&](const rpc::peer& opened) { accepted = opened; });
    check_serves(client);
    for (int turns = 0; turns < 4; ++turns) {
        accepted->close();
        for (int turn = 0; turn < turns; ++turn) {
            io.poll_one();
        }
        const auto parts = open<rpc::upload<text, text>>(client, "join");
        begin_write(parts, "a");
        const event<text> joined = finish(parts);
        CHECK((joined.value == "a" || joined.error == errc::disconnected));
        check_serves(client);
    }
}

TEST_CASE_METHOD(fixture, "a caller whose idea of the method is wrong gets an error at once")
{
    CHECK(call(client, "join").error == errc::bad_arguments);

    act::error unheard;
    server->on_notification_error([&](const rpc::peer&, act::error error) { unheard = error; });
    CHECK_FALSE(client.notify("join", array_of()));
    run_until([&] { return unheard; });
    CHECK(unheard == errc::unsupported);

    const auto numbers = open<reader>(client, "add", array_of(1, 2));
    CHECK(read(numbers).error == errc::bad_result);
    CHECK(write(open<rpc::upload<text, text>>(client, "echo", array_of("a")), "b") ==
          errc::failed_precondition);

    const rpc::client plain{loop, address, {.hello = false}};
    CHECK_THAT(call(plain, "join").error.message(), contains("needs an act peer"));
    CHECK_THAT(call(plain, "repeat", array_of(1, 1)).error.message(),
               contains("needs an act peer"));
}

TEST_CASE_METHOD(fixture, "a caller's stream on the wire, and callers that break its rules")
{
    wire_peer remote{*this, *server};
    remote.greet();
    remote.send(array_of(0, 2, "join", array_of()));
    remote.expect(array_of(2, "act.input_credit", array_of(2, 256 << 10)));
    remote.send(array_of(2, "act.input", array_of(2, "a")));
    for (const rpc::value& stray : {array_of(3, "b"), array_of(2), rpc::value::of("c")}) {
        remote.send(array_of(2, "act.input", stray));
    }
    remote.send(array_of(2, "act.input_end", array_of(2, true)));
    remote.expect(array_of(1, 2, wire_nil, "a"));

    remote.send(array_of(0, 3, "join", array_of()));
    remote.next();
    remote.send(array_of(2, "act.input", array_of(3, 7)));
    CHECK_THAT(remote.next().to_string(), contains("does not fit"));

    remote.send(array_of(0, 4, "manual", array_of()));
    await_served();
    remote.send(array_of(2, "act.input", array_of(4, "before any credit")));
    remote.expect_silence();
    CHECK(read(await_served().second).error == errc::malformed);
}

TEST_CASE_METHOD(fixture, "the item that a method waits to write counts against the budget")
{
    constexpr std::size_t size = 400'000;
    std::vector<reader> unread;
    while (unread.size() < 16) {
        unread.push_back(open<reader>(client, "repeat", array_of(1000, size)));
        settle([&] { return written; });
    }
    run_until([&] { return server->bytes_in_use() > unread.size() * size * 3 / 2; });
    unread.clear();
    await_no_frames();
}

TEST_CASE("many streams that their methods leave unread stay within the server's budget")
{
    constexpr std::size_t budget = 2 << 20;
    fixture test{{.max_memory = budget}};
    const text item(16 << 10, 'x');
    const recorder<void> done;
    std::vector<rpc::duplex<text, text>> streams;
    for (int number = 0; number < 100; ++number) {
        streams.push_back(test.open_both("manual"));
        for (int items = 0; items < 16; ++items) {
            streams.back().async_write(item, test.loop.by_index(done));
        }
    }
    test.settle([&] { return done.size() + test.served.size(); });
    CHECK(done.size() == 0);
    REQUIRE(test.served.size() == streams.size());
    for (const auto& [reply, in] : test.served) {
        CHECK(test.read(in).value);
    }
    test.settle([&] { return done.size(); });
    CHECK((done.size() - streams.size()) * item.size() < budget);
    CHECK(test.server->bytes_in_use() < budget);
    streams.clear();
    test.served.clear();
    test.run_until([&] { return test.server->bytes_in_use() < budget / 4; });
}

} // namespace
} // namespace act::test::typed_streams

// Addresses, reconnection, dead and stalled peers, and the limits of connections.

#include "service_fixture.hpp"
#include "support/child_process.hpp"
#include "support/inheritance.hpp"
#include "support/threads.hpp"

#include <asio/local/connect_pair.hpp>
#include <asio/write.hpp>

#include <fcntl.h>
#include <sys/resource.h>

#include <list>

namespace act::test::connections {
namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;

/// Accepts connections, and neither reads nor answers.
struct silent_server {
    explicit silent_server(const initiator& loop)
        : door{loop, "127.0.0.1:0",
               [this](stream_socket socket) { accepted.push_back(std::move(socket)); }}
    {
    }

    std::vector<stream_socket> accepted;
    listener door;
};

tcp::socket connected_to(asio::io_context& io, const endpoint& server)
{
    tcp::socket socket{io};
    socket.connect(server);
    return socket;
}

/// Serves `add`, and `handlers`: how many Asio has run. Its first line is its address.
child_process fork_server(const std::function<void()>& before_serving = [] {})
{
    return child_process::fork([&] {
        asio::io_context io;
        const proactor loop{io};
        rpc::server server{loop};
        int handlers = 0;
        server.bind("add", [](int a, int b) { return a + b; });
        server.bind("handlers", [&] { return handlers; });
        fmt::print("{}\n", server.listen("127.0.0.1:0"));
        static_cast<void>(std::fflush(stdout));
        before_serving();
        while (io.run_one() != 0) {
            ++handlers;
        }
    });
}

TEST_CASE_METHOD(service_fixture, "connections: a host name, IPv6 and a Unix socket")
{
    const temporary_folder folder;
    const std::string path = folder.path() / "socket";
    for (const endpoint& remote :
         {endpoint{"localhost", address.port()}, server->listen("localhost:0"),
          server->listen("[::1]:0"), server->listen(path)}) {
        CAPTURE(remote.to_string());
        check_serves(rpc::client{loop, remote});
        CHECK_THROWS_WITH(server->listen(address),
                          contains("cannot listen on " + address.to_string()));
    }
    server.reset();
    CHECK_FALSE(std::filesystem::exists(path));
}

TEST_CASE_METHOD(service_fixture,
                 "connections: calls in flight end as disconnected, and are not sent again")
{
    const bool reconnect = GENERATE(true, false);
    const rpc::client client{loop, address, {.channel = {.reconnect = reconnect}}};
    const auto lost = begin_call(loop, client, "hold");
    const ticket<rpc::value> work = take_held();
    server.emplace(loop);
    bind_usual(*server);
    server->listen(address);
    CHECK(outcome(lost).error == errc::disconnected);
    if (reconnect) {
        check_serves(client);
    } else {
        CHECK(call(client, "hold").error == errc::disconnected);
    }
    CHECK(held.empty());
}

TEST_CASE_METHOD(service_fixture, "connections: a restart while the client is idle costs no call")
{
    rpc::client client{loop, address, {.channel = {.max_message = 1000}}};
    check_serves(client);
    if (GENERATE(false, true)) {
        CHECK(call(client, "echo", array_of(std::string(2000, 'x'))).error == errc::too_large);
    }
    server.reset();
    run();
    bind_usual(server.emplace(loop));
    server->listen(address);
    check_serves(client);
}

TEST_CASE_METHOD(service_fixture,
                 "connections: a client that starts before its server says why, then recovers")
{
    const temporary_folder folder;
    const endpoint later{(folder.path() / "socket").string()};
    const rpc::client client{loop, later, {.channel = {.first_backoff = 0ms}}};
    const act::error error = call(client, "add").error;
    CHECK(error == errc::disconnected);
    CHECK(error.message() == client.close_reason().message());
    CHECK_THAT(client.close_reason().message(), contains("cannot connect to " + later.to_string()));
    server->listen(later);
    check_serves(client);
}

TEST_CASE_METHOD(loop_fixture, "connections: the pauses between attempts grow")
{
    std::vector<time_point> attempts;
    const listener hangs_up{loop, "127.0.0.1:0",
                            [&](stream_socket) { attempts.push_back(loop.now()); }};
    const rpc::client client{
        loop,
        hangs_up.local(),
        {.channel = {.stay_connected = true, .first_backoff = 20ms, .last_backoff = 160ms}}};
    run_until([&] { return attempts.size() == 6; });
    for (std::size_t index = 0; const auto least : {10ms, 20ms, 40ms, 80ms, 80ms}) {
        CHECK(attempts[index + 1] - attempts[index] >= least);
        ++index;
    }
}

TEST_CASE_METHOD(service_fixture, "connections: a child process keeps no server's port or sockets")
{
    const std::size_t before = inheritable_descriptors();
    std::optional<rpc::multicore_server> threads{
        std::in_place, loop, 2U, [](const initiator&, rpc::server& each) {
            each.bind("add", [](int a, int b) { return a + b; });
        }};
    const endpoint local = threads->listen("127.0.0.1:0");
    const rpc::client client{loop, local};
    check_serves(client);
    CHECK(inheritable_descriptors() == before);

    child_process other{{"sh", "-c", "echo started; exec sleep 60"}};
    other.read_line();
    threads.reset();
    server->listen(local);
    check_serves(client);
}

TEST_CASE_METHOD(service_fixture, "connections: a stopped process is found dead")
{
    child_process other = fork_server();
    const rpc::client client{loop, other.read_line(), {.channel = {.peer_timeout = 1s}}};
    check_serves(client);
    other.stop();
    CHECK(call(client, "add", array_of(1, 2)).error == errc::disconnected);
    CHECK_THAT(client.close_reason().message(), contains("stopped answering"));
    other.signal(SIGCONT);
    check_serves(client);
}

TEST_CASE_METHOD(service_fixture, "connections: a peer that is slow to answer is not dead")
{
    const rpc::client client{loop, address, {.channel = {.peer_timeout = 120ms}}};
    CHECK(outcome(begin_call(loop, client, "hold", array_of(), {.timeout = 400ms})).error ==
          errc::timed_out);
    CHECK_FALSE(client.close_reason());
    held.clear();
}

TEST_CASE_METHOD(service_fixture, "connections: a peer that takes no bytes is dropped")
{
    const silent_server silent{loop};
    const rpc::client client{loop, silent.door.local(), {.channel = {.peer_timeout = 200ms}}};
    CHECK(call(client, "echo", array_of(std::string(15 << 20, 'x'))).error == errc::disconnected);
    CHECK_THAT(client.close_reason().message(), contains("stopped reading"));
}

TEST_CASE("connections: a client that stalls in a message is dropped, and an idle one is not")
{
    service_fixture test{{.channel = {.stall_timeout = 100ms}}};
    const tcp::socket idle = connected_to(test.io, test.address);
    tcp::socket stalled = connected_to(test.io, test.address);
    asio::write(stalled, asio::buffer("\x94\x00\x01", 3));
    CHECK_THAT(test.await_close().message(), contains("stalled in the middle of a message"));
    test.run_until([&] { return test.server->connections() == 1; });
    CHECK(test.closes.size() == 1);
}

TEST_CASE_METHOD(
    service_fixture,
    "connections: a server that stalls in a reply is dropped, though it cannot be probed")
{
    silent_server silent{loop};
    const rpc::client client{
        loop, silent.door.local(), {.channel = {.stall_timeout = 100ms, .peer_timeout = 200ms}}};
    const auto waiting = begin_call(loop, client, "add");
    run_until([&] { return !silent.accepted.empty(); });
    asio::write(silent.accepted.front(), asio::buffer("\x94\x01", 2));
    CHECK(outcome(waiting).error == errc::disconnected);
    CHECK_THAT(client.close_reason().message(), contains("stalled in the middle of a message"));
}

TEST_CASE("connections: one over the limit is turned away until there is room")
{
    service_fixture test{{.max_connections = 1}};
    const rpc::client first{test.loop, test.address};
    test.check_serves(first);
    const rpc::client second{test.loop, test.address};
    CHECK(test.call(second, "add").error == errc::disconnected);
    CHECK(test.await_close() == errc::overloaded);
    first.close();
    test.run_until([&] { return test.server->connections() == 0; });
    test.check_serves(second);
}

TEST_CASE("connections: either end limits the calls in flight")
{
    const rpc::options two_calls{.channel = {.max_calls = 2}};
    const bool at_server = GENERATE(false, true);
    service_fixture test{at_server ? two_calls : rpc::options{}};
    const rpc::client client{test.loop, test.address, at_server ? rpc::options{} : two_calls};
    const auto first = begin_call(test.loop, client, "hold");
    begin_call(test.loop, client, "hold");
    CHECK(test.call(client, "hold").error == errc::overloaded);
    test.take_held().complete(array_of());
    CHECK_FALSE(test.outcome(first).error);
    test.check_serves(client);
}

TEST_CASE("connections: a call ends once at every stage, however it is ended")
{
    const std::string stage = GENERATE(as<std::string>{}, "queued", "resolving", "connecting",
                                       "handshaking", "sending", "waiting", "in a chain");
    const errc ending =
        GENERATE(errc::timed_out, errc::cancelled, errc::disconnected, errc::shut_down);
    CAPTURE(stage, make_error_code(ending).message());

    const std::ptrdiff_t threads = thread_count();
    service_fixture test;
    const temporary_folder empty;
    const silent_server silent{test.loop};
    // Once its backlog is full, a socket that never accepts leaves further clients connecting.
    tcp::acceptor full{test.io, tcp::v4()};
    full.bind({asio::ip::address_v4::loopback(), 0});
    full.listen(0);
    const tcp::socket backlog = connected_to(test.io, full.local_endpoint());

    rpc::options chosen{.channel = {.close_timeout = 10ms, .first_backoff = 1h}};
    endpoint remote = silent.door.local();
    if (stage == "queued") {
        remote = (empty.path() / "socket").string();
        chosen.channel.wait_for_connection = true;
    } else if (stage == "resolving") {
        remote = {"localhost", remote.port()};
    } else if (stage == "connecting") {
        remote = full.local_endpoint();
    } else if (stage == "handshaking") {
        chosen.channel.tls = tls::client();
    }
    const rpc::client client{test.loop, remote, chosen};
    if (stage == "queued") {
        test.run_until([&] { return static_cast<bool>(client.close_reason()); });
    }

    // The resolver's answer waits for the loop, so that stage lasts until the loop is run.
    const bool at_once = stage == "resolving";
    options limits{.timeout = ending != errc::timed_out ? 1h : at_once ? 0ms : 100ms};
    ticket<void> parent;
    if (stage == "in a chain") {
        parent = test.loop.start<void>([](event<void>) {}, limits);
        limits = {.parent = parent.token()};
    }
    token issued;
    const std::string text(stage == "sending" ? 15 << 20 : 1, 'x');
    const auto pending = begin_call(test.loop, client, "echo", array_of(text), limits, &issued);
    if (!at_once) {
        test.io.restart();
        test.io.run_for(20ms);
    }
    if (ending == errc::cancelled) {
        test.loop.cancel(parent ? parent.token() : issued);
    } else if (ending == errc::disconnected) {
        client.close();
    } else if (ending == errc::shut_down) {
        test.loop.shutdown();
    }
    CHECK(test.outcome(pending).error == ending);
    CHECK(pending.size() == 1);
    // An abandoned lookup has files open until its thread ends.
    test.run_until([&] { return thread_count() <= threads; });
}

TEST_CASE_METHOD(loop_fixture, "connections: one does not keep io.run() going after its proactor")
{
    const silent_server silent{loop};
    asio::io_context own_io;
    std::optional<proactor> own{std::in_place, own_io};
    const rpc::client client{*own, silent.door.local()};
    client.async_call<int>("m", std::tuple{}, own->by_index([](const event<int>&) {}));
    run_until([&] {
        own_io.poll();
        return client.is_connected();
    });
    own.reset();
    own_io.run_for(patience);
    CHECK(own_io.stopped());
}

TEST_CASE_METHOD(service_fixture, "connections: a descriptor's number is used again at once")
{
    using unix_socket = asio::local::stream_protocol::socket;
    std::optional<rpc::client> client;
    const auto connect = [&] {
        unix_socket near{io};
        unix_socket far{io};
        asio::local::connect_pair(near, far);
        const int number = near.native_handle();
        server->adopt(make_transport(std::move(far)));
        client.emplace(loop, make_transport(std::move(near)));
        return number;
    };
    const int old_number = connect();
    token old_token;
    const auto old_call = begin_call(loop, *client, "hold", array_of(), {}, &old_token);
    int new_number = -1;
    client->async_call<rpc::value>("add", array_of(1, 2), loop.by_index([&](event<rpc::value>) {
        client.reset();
        new_number = connect();
        loop.cancel(old_token);
    }));
    CHECK(outcome(old_call).error == errc::disconnected);
    REQUIRE(new_number == old_number);
    take_held().complete(array_of("late"));
    check_serves(*client);
    CHECK(client->strays() == 0);
}

TEST_CASE_METHOD(loop_fixture, "connections: a closed socket's read leaves its successor alone")
{
    using unix_socket = asio::local::stream_protocol::socket;
    unix_socket socket{io};
    unix_socket old_peer{io};
    unix_socket new_peer{io};
    asio::local::connect_pair(socket, old_peer);
    const int number = socket.native_handle();
    char byte = 0;
    const recorder<std::size_t> old_read;
    const recorder<std::size_t> new_read;
    const token old_token = socket.async_read_some(asio::buffer(&byte, 1), loop.by_index(old_read));
    asio::post(io, loop.by_index([&](event<void>) {
        socket.close();
        asio::local::connect_pair(socket, new_peer);
        socket.async_read_some(asio::buffer(&byte, 1), loop.by_index(new_read));
        loop.cancel(old_token);
        asio::write(new_peer, asio::buffer("n", 1));
    }));
    run();
    REQUIRE(socket.native_handle() == number);
    CHECK(old_read.only().error == errc::cancelled);
    CHECK_FALSE(new_read.only().error);
    CHECK(byte == 'n');
}

// UBSan, which that build also has, opens a pipe to check a vptr, and reports a fault if it cannot.
#ifndef __SANITIZE_ADDRESS__
TEST_CASE_METHOD(service_fixture,
                 "connections: with no descriptors left, accepting backs off and resumes")
{
    constexpr int spare = 8;
    child_process other = fork_server([] {
        const auto limit = static_cast<rlim_t>(::open("/dev/null", O_RDONLY)) + spare;
        const rlimit few{limit, limit};
        ::setrlimit(RLIMIT_NOFILE, &few);
    });
    const endpoint remote = other.read_line();
    const rpc::client early{loop, remote};
    const auto handlers_run = [&] { return call(early, "handlers").value.as<int>(); };
    const int before = handlers_run();
    std::list<tcp::socket> crowd;
    while (std::ssize(crowd) < spare) {
        crowd.push_back(connected_to(io, remote));
    }
    const rpc::client late{loop, remote};
    CHECK(outcome(begin_call(loop, late, "add", array_of(1, 2), {.timeout = 300ms})).error ==
          errc::timed_out);
    CHECK(handlers_run() - before < 500);
    crowd.clear();
    check_serves(late);
}
#endif

} // namespace
} // namespace act::test::connections

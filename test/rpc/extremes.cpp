// Values and times at the ends of their ranges, over a connection.

#include "wire_peer.hpp"

#include <map>

namespace act::test::extremes {
namespace {

using namespace std::chrono_literals;

rpc::value nested(std::size_t depth)
{
    return rpc::value::parse(std::string(depth, '\x91') + '\x01');
}

} // namespace

TEST_CASE_METHOD(service_fixture,
                 "a call, notification, reply or item that is too deep fails alone")
{
    server->bind("nest", [](std::size_t depth) { return nested(depth); });
    const rpc::client client{loop, address};
    const auto bystander = begin_call(loop, client, "hold");
    ticket<rpc::value> waiting = take_held();

    // A message's own array holds a result, and two hold an argument or an item.
    CHECK(call(client, "echo", array_of(nested(126))).value == nested(126));
    CHECK(call(client, "echo", array_of(nested(127))).error == errc::too_deep);
    CHECK(client.notify("echo", array_of(nested(127))) == errc::too_deep);
    CHECK(call(client, "nest", array_of(127)).value == nested(127));
    CHECK(call(client, "nest", array_of(128)).error == errc::too_deep);

    const auto stream = begin_call(loop, client, "hold");
    ticket<rpc::value> source = take_held();
    CHECK(source.emit(nested(126)) == emitted::accepted);
    CHECK(source.emit(nested(127)) == emitted::accepted);
    CHECK(outcome(stream).error == errc::too_deep);
    CHECK(stream.size() == 2);

    std::move(waiting).complete(array_of(1));
    CHECK(outcome(bystander).value == array_of(1));
    CHECK(closes.empty());
}

TEST_CASE("a type whose depth is known is held to a small limit too")
{
    const rpc::options shallow{.max_depth = 3};
    service_fixture test{shallow};
    const rpc::client client{test.loop, test.address, shallow};
    using table = std::map<int, std::vector<int>>;
    CHECK_FALSE(client.notify("echo", std::tuple{table{{1, {}}}}));
    CHECK(client.notify("echo", std::tuple{table{{1, {2}}}}) == errc::too_deep);
    test.check_serves(client);
    CHECK(test.closes.empty());
}

TEST_CASE_METHOD(service_fixture, "a huge timeout crosses the wire whole, and a past one fires")
{
    const rpc::client client{loop, address};
    check_serves(client);
    for (const timeout huge :
         {timeout{std::chrono::milliseconds{1LL << 31}}, timeout{std::chrono::years{291}},
          timeout{std::chrono::hours::max()}}) {
        const auto pending = begin_call(loop, client, "hold", array_of(), {.timeout = huge});
        ticket<rpc::value> work = take_held();
        CHECK(work.time_left().is_finite() == huge.is_finite());
        CHECK((!huge.is_finite() || work.time_left().duration() > huge.duration() - 1h));
        std::move(work).complete(rpc::value{});
        CHECK_FALSE(outcome(pending).error);
    }
    for (const timeout past : {timeout{0s}, timeout{-1h}}) {
        CHECK(outcome(begin_call(loop, client, "hold", array_of(), {.timeout = past})).error ==
              errc::timed_out);
    }
}

TEST_CASE_METHOD(service_fixture, "a time from the wire saturates")
{
    wire_peer remote{*this, *server};
    remote.greet();
    for (const std::uint64_t microseconds : {std::uint64_t{1} << 63, UINT64_MAX}) {
        remote.send(array_of(0, 2, "hold", array_of(), microseconds));
        ticket<rpc::value> work = take_held();
        remote.expect_silence();
        std::move(work).complete(rpc::value{});
        remote.expect(array_of(1, 2, wire_nil, wire_nil));
    }
}

} // namespace act::test::extremes

// The calls that a connection carries before the hello's answer.

#include "wire_peer.hpp"

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(service_fixture, "the first calls of a connection carry their time")
{
    const rpc::client client{loop, address};
    token withdrawn;
    begin_call(loop, client, "hold", array_of(), {.timeout = 1h});
    begin_call(loop, client, "hold", array_of(), {.timeout = 5h}, &withdrawn);
    begin_call(loop, client, "hold", array_of(), {.timeout = timeout::never()});
    begin_call(loop, client, "hold", array_of(), {.timeout = 3h});
    loop.cancel(withdrawn);
    for (const timeout given : {timeout{1h}, timeout::never(), timeout{3h}}) {
        const timeout left = take_held().time_left();
        CHECK(left.is_finite() == given.is_finite());
        CHECK(left.duration() <= given.duration());
        CHECK(left.duration() > given.duration() - 10min);
    }
}

TEST_CASE_METHOD(service_fixture, "a hello speaks for few calls, and stays within the limits")
{
    const auto [max_message, announced] =
        GENERATE(table<std::size_t, std::size_t>({{1 << 20, 8}, {100, 2}, {30, 0}}));
    wire_peer remote{*this};
    const rpc::client client{loop, remote.other_end(), {.channel = {.max_message = max_message}}};
    for (int count = 0; count < 40; ++count) {
        begin_call(loop, client, "any", array_of(count), {.timeout = 1h});
    }
    std::vector<rpc::value> said;
    remote.expect_hello(&said);
    REQUIRE(said.size() == 1 + (4 * announced));
    for (std::size_t count = 0; count < 40; ++count) {
        const std::uint64_t id = remote.expect_request("any", array_of(count));
        if (count < announced) {
            CHECK(said[1 + (4 * count)].as<std::uint64_t>() == id);
        }
    }
}

TEST_CASE_METHOD(service_fixture, "call_metadata of another shape say nothing")
{
    wire_peer remote{*this, *server};
    const rpc::value params =
        GENERATE(array_of(), rpc::value::of("text"), array_of(1, 2), array_of(1, 2, "soon", 0, 0),
                 array_of(1, 2, 5, "x", 0), array_of(array_of(2), array_of(2), 5, 0, 0));
    remote.send(array_of(0, 1, "act.hello", params));
    remote.expect(array_of(1, 1, wire_nil, "act/1"));
    if (GENERATE(false, true)) {
        remote.send(array_of(2, "act.trace", params));
    }
    remote.send(array_of(0, 2, "hold", array_of()));
    CHECK(take_held().time_left() == timeout::never());
}

} // namespace
} // namespace act::test

// Late and repeated replies, where ids wrap and across a reconnection.

#include "rpc/msgpack_rpc/session.hpp"
#include "wire_peer.hpp"

#include <act/channel/channel.hpp>

#include <deque>

namespace act::test::stray_replies {
namespace {

using namespace std::chrono_literals;

/// The real session, with ids that wrap after 15 calls and not after four billion.
struct narrow_session : rpc::detail::session {
    using session::session;
    static constexpr id_policy ids = id_policy::counted(4);
};

rpc::value reply_to(std::uint64_t id, std::string_view result)
{
    return array_of(1, id, wire_nil, result);
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "as msgids wrap, a late and repeated reply reaches no other call")
{
    const int calls_between = GENERATE(range(0, 32));
    CAPTURE(calls_between);
    wire_peer remote{*this};
    const channel<narrow_session> narrow{loop,
                                         remote.other_end(),
                                         {},
                                         loop,
                                         std::make_shared<rpc::detail::method_table>(),
                                         rpc::options{.hello = false},
                                         narrow_session::side::connecting,
                                         endpoint{}};
    const auto call = [&](const recorder<std::string>& events, token parent = {}) {
        rpc::peer{narrow.codec().share()}.forward_call(
            loop.start<std::string>(events, {.parent = parent}), "m", array_of());
        const std::uint64_t id = remote.expect_request("m", array_of());
        REQUIRE((id >= 1 && id <= 15));
        return id;
    };
    const recorder<std::string> late;
    ticket<void> deadline = loop.start<void>(recorder<void>{});
    const std::uint64_t late_id = call(late, deadline.token());
    deadline.default_timeout(0ms);
    run_until([&] { return late.size() != 0; });

    for (int count = 0; count <= calls_between; ++count) {
        const recorder<std::string> own;
        const std::uint64_t id = call(own);
        if (count == calls_between) {
            remote.send(reply_to(late_id, "late"));
            remote.send(reply_to(late_id, "late"));
        }
        remote.send(reply_to(id, "own"));
        run_until([&] { return own.size() != 0; });
        REQUIRE(own.only().value == "own");
    }
    CHECK(late.only().error == errc::timed_out);
    CHECK(narrow.strays() == 2);
    CHECK(narrow.is_connected());
}

TEST_CASE_METHOD(service_fixture, "a reply to a call of the last connection reaches no newer call")
{
    std::deque<wire_peer> remotes;
    const auto connect = [&](const initiator&, const endpoint&) {
        return remotes.emplace_back(*this).other_end();
    };
    const rpc::client client{
        loop, address, {.channel = {.first_backoff = 1ms, .connector = connect}, .hello = false}};
    const auto first = begin_call(loop, client, "a");
    run_until([&] { return remotes.size() == 1; });
    const std::uint64_t late_id = remotes[0].expect_request("a", array_of());
    remotes[0].end_output();
    CHECK(outcome(first).error == errc::disconnected);

    const auto second = begin_call(loop, client, "b");
    run_until([&] { return remotes.size() == 2; });
    const std::uint64_t id = remotes[1].expect_request("b", array_of());
    remotes[1].send(reply_to(late_id, "a"));
    remotes[1].send(reply_to(late_id, "a"));
    remotes[1].send(reply_to(id, "b"));
    CHECK(outcome(second).value.as<std::string>() == "b");
    CHECK(first.size() == 1);
    CHECK(client.strays() == 2);
    CHECK(client.is_connected());
}

} // namespace act::test::stray_replies

#include "support/fixture.hpp"

#include <act/rpc.hpp>

#include <asio/local/connect_pair.hpp>
#include <asio/write.hpp>

namespace act::test {
namespace {

TEST_CASE_METHOD(loop_fixture, "a write that fails loses no reply that came before the peer closed")
{
    asio::local::stream_protocol::socket ours{io};
    asio::local::stream_protocol::socket theirs{io};
    asio::local::connect_pair(ours, theirs);
    const rpc::client client{loop, make_transport(std::move(ours)), {.hello = false}};

    const recorder<std::string> answered;
    client.async_call<std::string>("first", std::tuple{}, loop.by_index(answered));
    run_until([&] { return theirs.available() != 0; });
    std::string request(theirs.available(), '\0');
    theirs.read_some(asio::buffer(request));
    const auto id = rpc::value::parse(request).as<std::vector<rpc::value>>().at(1);

    // It takes several reads, so the next write fails before the last of them.
    const std::string long_text(60'000, 'x');
    const auto reply = rpc::value::of(std::tuple{1, id, rpc::value{}, long_text});
    asio::write(theirs, asio::buffer(reply.bytes()));
    theirs.close();
    const recorder<std::string> unanswered;
    client.async_call<std::string>("second", std::tuple{}, loop.by_index(unanswered));

    run();
    CHECK(answered.only().value == long_text);
    CHECK(unanswered.only().error == errc::disconnected);
}

TEST_CASE_METHOD(loop_fixture, "a write that fails loses no notification from a peer that closed")
{
    asio::local::stream_protocol::socket ours{io};
    asio::local::stream_protocol::socket theirs{io};
    asio::local::connect_pair(ours, theirs);
    rpc::server server{loop};
    int heard = 0;
    server.bind("note", [&] { ++heard; });
    server.adopt(make_transport(std::move(ours)));

    std::string bytes{rpc::value::of(std::tuple{0, 1, "unknown", std::tuple{}}).bytes()};
    for (int count = 0; count < 5000; ++count) {
        bytes += rpc::value::of(std::tuple{2, "note", std::tuple{}}).bytes();
    }
    asio::write(theirs, asio::buffer(bytes));
    theirs.close();

    run();
    CHECK(heard == 5000);
}

} // namespace
} // namespace act::test

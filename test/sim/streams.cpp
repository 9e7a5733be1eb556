// The network's streams, with no channel on them.

#include "sim_fixture.hpp"

#include <asio/error.hpp>

#include <array>
#include <string>

namespace act::test {
namespace {

/// Writes all that it is given, and once it is told to, reads until an error.
class stream_end final : public transport::client, public std::enable_shared_from_this<stream_end> {
public:
    explicit stream_end(sim::world& world) : executor_{world.io().get_executor()} {}

    void write(std::string text)
    {
        unsent = std::move(text);
        stream->async_write_some(asio::buffer(unsent), {shared_from_this(), step::write});
    }

    void read() { stream->async_read_some(asio::buffer(piece_), {shared_from_this(), step::read}); }

    std::unique_ptr<transport> stream;
    std::string unsent;
    std::string received;
    std::size_t reads = 0;
    act::error read_error;
    act::error write_error;

private:
    void completed(step which, act::error error, std::size_t bytes) override
    {
        if (error) {
            (which == step::read ? read_error : write_error) = error;
        } else if (which == step::read) {
            received.append(piece_.data(), bytes);
            ++reads;
            read();
        } else if (!unsent.erase(0, bytes).empty()) {
            write(unsent);
        }
    }

    [[nodiscard]] const asio::any_io_executor& executor() const noexcept override
    {
        return executor_;
    }

    asio::any_io_executor executor_;
    std::array<char, 4096> piece_{};
};

struct stream_pair : sim_fixture {
    explicit stream_pair(const sim::network_faults& faults = {}) : sim_fixture{1, faults}
    {
        const sim::listener listening =
            net.listen("back:0", [this](auto accepted) { back->stream = std::move(accepted); });
        front->stream = net.connect("front", listening.local());
        world.run();
        REQUIRE(back->stream);
    }

    ~stream_pair()
    {
        front->stream->close();
        back->stream->close();
    }

    std::shared_ptr<stream_end> front = std::make_shared<stream_end>(world);
    std::shared_ptr<stream_end> back = std::make_shared<stream_end>(world);
};

std::string counted_text(std::size_t size)
{
    std::string text;
    while (text.size() < size) {
        text += std::to_string(text.size());
    }
    return text.substr(0, size);
}

} // namespace

TEST_CASE("bytes that are split and stalled arrive whole and in order")
{
    stream_pair test{{.split = 0.8, .stall = 0.1, .buffer = 300}};
    const std::string text = counted_text(20'000);
    test.back->read();
    test.front->write(text);
    REQUIRE(test.world.run_until([&] { return test.front->unsent.empty(); }));
    CHECK_FALSE(test.front->stream->is_delivered());
    test.front->stream->close();
    test.world.run();

    CHECK(test.back->received == text);
    CHECK(test.back->read_error == asio::error::eof);
    CHECK(test.back->stream->peer_has_closed());
    CHECK(test.back->stream->remote().host() == "front");
    CHECK(test.back->reads > text.size() / 300 + 1);
    CHECK(test.net.stats().bytes == text.size());
    CHECK(test.world.elapsed() > 5s);
}

TEST_CASE("a peer that does not read holds up the writer")
{
    stream_pair test{{.buffer = 100}};
    test.front->write(counted_text(250));
    test.world.run();
    CHECK(test.front->unsent.size() == 150);
    CHECK(test.net.stats().waits == 1);

    test.back->read();
    test.world.run();
    CHECK(test.back->received == counted_text(250));
}

TEST_CASE("a cancelled read loses nothing")
{
    stream_pair test;
    test.back->read();
    test.front->write("kept");
    test.back->stream->cancel();
    test.world.run();
    CHECK(test.back->read_error == asio::error::operation_aborted);

    test.back->read();
    test.world.run();
    CHECK(test.back->received == "kept");
}

TEST_CASE("a partition holds bytes up until it heals")
{
    stream_pair test;
    test.back->read();
    test.front->write("late");
    test.net.partition("front", "back");
    test.world.run_for(1h);
    CHECK(test.back->received.empty());
    CHECK_FALSE(test.back->read_error);

    test.net.heal("back", "front");
    test.world.run();
    CHECK(test.back->received == "late");
}

TEST_CASE("a reset reaches both ends, after what was sent before it")
{
    stream_pair test;
    test.front->write("before");
    test.world.run_for(1us);
    GENERATE(true, false) ? test.net.reset("back", "front") : test.net.set_faults({.reset = 1});
    test.front->write("after");
    test.world.run();

    test.back->read();
    test.front->write("more");
    test.world.run();
    CHECK(test.back->received == "before");
    CHECK(test.back->read_error == asio::error::connection_reset);
    CHECK(test.front->write_error == asio::error::connection_reset);
}

TEST_CASE("closing with input unread resets, and loses what is on its way")
{
    stream_pair test;
    test.front->write("unread");
    test.world.run();
    test.front->read();
    test.back->write("lost");
    test.back->stream->close();
    test.world.run();
    CHECK(test.front->received.empty());
    CHECK(test.front->read_error == asio::error::connection_reset);
}

TEST_CASE("a crash is silent until the peer writes, or keep-alive finds it")
{
    stream_pair test;
    test.front->read();
    test.back->write("lost");
    test.net.crash("back");
    test.back->stream->close();
    test.world.run_for(30s);
    CHECK_FALSE(test.front->read_error);

    const bool writes = GENERATE(true, false);
    if (writes) {
        test.front->write("anyone?");
    }
    test.world.run();
    CHECK(test.front->received.empty());
    CHECK(test.front->read_error == asio::error::connection_reset);
    CHECK((test.world.elapsed() < 31s) == writes);
}

TEST_CASE("an address has one listener, until that is destroyed or its host crashes")
{
    sim_fixture test;
    const auto listen = [&](const endpoint& at) { return test.net.listen(at, [](auto) {}); };
    static_cast<void>(listen("back:1"));
    const sim::listener crashed = listen("back:1");
    CHECK_THROWS_WITH(listen("back:1"), contains("cannot listen on back:1"));
    CHECK_THROWS_WITH(listen("udp:back:1"), contains("UDP"));
    test.net.crash("back");
    CHECK(listen("back:1").local() == crashed.local());
}

} // namespace act::test

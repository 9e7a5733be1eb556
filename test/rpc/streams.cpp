// Streaming replies, directly and through a gateway.

#include "service_fixture.hpp"

namespace act::test {
namespace {

/// Emits numbered items for as long as there is room, and then the count.
class counting_source {
public:
    void start(ticket<rpc::value> reply, int count, std::size_t padding)
    {
        reply_ = std::move(reply);
        count_ = count;
        padding_.assign(padding, 'x');
        reply_.set_capacity(capacity);
        reply_.on_room([this] { pump(); });
        pump();
    }

    [[nodiscard]] int sent() const noexcept { return sent_; }
    [[nodiscard]] const any_ticket& reply() const noexcept { return reply_; }

    static constexpr int capacity = 16;

private:
    void pump()
    {
        while (sent_ < count_ && reply_.emit(array_of(sent_, padding_)) == emitted::accepted) {
            ++sent_;
        }
        if (sent_ == count_) {
            std::move(reply_).complete(rpc::value::of(count_));
        }
    }

    ticket<rpc::value> reply_;
    int count_ = 0;
    int sent_ = 0;
    std::string padding_;
};

enum class route { direct, nested, forwarded };

struct streaming_fixture : service_fixture {
    explicit streaming_fixture(route way)
        : client{loop, way == route::direct ? address : gateway.listen("127.0.0.1:0")}
    {
        server->bind("count", [this](ticket<rpc::value> reply, int count, std::size_t padding) {
            source.start(std::move(reply), count, padding);
        });
        gateway.bind_any([this, way](ticket<rpc::value> reply, const rpc::request& call) {
            if (way == route::forwarded) {
                upstream.forward_call(std::move(reply), call.method, call.params);
            } else {
                upstream.async_call<rpc::value>(call.method, call.params,
                                                on_behalf_of(loop, std::move(reply)));
            }
        });
    }

    /// Makes other calls until the source has stood still for many of them.
    void await_standstill()
    {
        for (int still = 0; still < 20;) {
            const int before = source.sent();
            check_serves(client);
            still = source.sent() == before ? still + 1 : 0;
        }
    }

    void check_whole(const recorder<rpc::value>& stream, int count)
    {
        REQUIRE(outcome(stream).error == act::error{});
        CHECK(stream.events().back().value.as<int>() == count);
        REQUIRE(std::ssize(stream.events()) == count + 1);
        int in_order = 0;
        for (const event<rpc::value>& item : stream.events()) {
            using numbered = std::tuple<int, std::string_view>;
            in_order += item.more && std::get<0>(item.value.as<numbered>()) == in_order ? 1 : 0;
        }
        CHECK(in_order == count);
    }

    counting_source source;
    rpc::client upstream{loop, address};
    rpc::server gateway{loop};
    rpc::client client;
};

TEST_CASE("a stream of many windows arrives whole and in order")
{
    streaming_fixture test{GENERATE(route::direct, route::nested, route::forwarded)};
    const auto [count, padding] = GENERATE(std::pair{10'000, 0}, std::pair{4, 3 << 20});
    test.check_whole(begin_call(test.loop, test.client, "count", array_of(count, padding)), count);
}

TEST_CASE("a caller that pauses holds back the source, and no other call")
{
    streaming_fixture test{GENERATE(route::direct, route::nested, route::forwarded)};
    constexpr int count = 2000;
    token issued;
    const auto stream =
        begin_call(test.loop, test.client, "count", array_of(count, 16 << 10), {}, &issued);
    test.loop.pause(issued);
    test.await_standstill();
    CHECK(stream.size() == 0);
    CHECK(test.source.sent() > counting_source::capacity);
    CHECK(test.source.sent() < 400); // Two windows a hop, of 64 such items each.

    SECTION("until it resumes")
    {
        test.loop.resume(issued);
        test.check_whole(stream, count);
    }
    SECTION("until it cancels")
    {
        test.loop.cancel(issued);
        CHECK(test.outcome(stream).error == errc::cancelled);
        CHECK(test.await_stop(test.source.reply()) == errc::cancelled);
        test.check_serves(test.client);
    }
}

TEST_CASE("a stream's error comes after its items")
{
    streaming_fixture test{GENERATE(route::direct, route::nested, route::forwarded)};
    const auto stream = begin_call(test.loop, test.client, "hold");
    ticket<rpc::value> reply = test.take_held();
    CHECK(reply.emit(rpc::value::of(1)) == emitted::accepted);
    std::move(reply).fail(explain(errc::failed, "ran dry"));
    CHECK(test.outcome(stream).error.message() == "ran dry");
    CHECK(stream.size() == 2);
}

TEST_CASE("a caller that cannot take a stream's items ends it at the source")
{
    streaming_fixture test{route::direct};
    const rpc::value endless = array_of(1 << 30, 0);
    std::optional<event<int>> mistyped;
    SECTION("they are of another type")
    {
        test.client.async_call<int>("count", endless,
                                    test.loop.by_index([&](event<int> done) { mistyped = done; }));
        test.run_until([&] { return mistyped.has_value(); });
        CHECK(mistyped->error == errc::bad_result);
    }
    SECTION("its handler runs only once")
    {
        std::optional<act::error> refusal;
        test.client.async_call<rpc::value>("count", endless,
                                           [&](act::error why, rpc::value) { refusal = why; });
        test.run_until([&] { return refusal.has_value(); });
        CHECK(*refusal == errc::unsupported);
        CHECK_THAT(refusal->message(), contains("loop.by_index"));
    }
    CHECK(test.await_stop(test.source.reply()) == errc::cancelled);
}

} // namespace
} // namespace act::test

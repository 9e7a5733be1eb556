#include <act/services/c_bridge.hpp>

#include "support/fixture.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <string>
#include <thread>

namespace act::test {
namespace {

struct bridge_fixture : loop_fixture {
    void* lend(const initiator& from, const options& chosen = {})
    {
        return bridge.lend(from.initiate<int>(from.by_index(results, chosen)), "state");
    }

    recorder<int> results;
    c_bridge<int, std::string> bridge;
};

TEST_CASE_METHOD(bridge_fixture, "bridge: of threads that return the same pointer, one is accepted")
{
    std::vector<void*> cookies(2000);
    std::ranges::generate(cookies, [&] { return lend(loop); });
    std::atomic<std::size_t> accepted = 0;
    const auto return_all = [&] {
        for (std::size_t n = 0; n < cookies.size(); ++n) {
            accepted += bridge.complete(cookies[n], static_cast<int>(n)) ? 1 : 0;
        }
    };
    {
        const std::jthread one{return_all};
        const std::jthread other{return_all};
        run();
    }
    CHECK(accepted == cookies.size());
    CHECK(bridge.refused() == cookies.size());
    std::ranges::sort(results.events(), {}, &event<int>::value);
    CHECK(std::ranges::adjacent_find(results.events(), {}, &event<int>::value) ==
          results.events().end());
    CHECK(results.size() == cookies.size());
}

TEST_CASE_METHOD(bridge_fixture, "bridge: made-up, altered and foreign pointers are refused")
{
    void* const cookie = lend(loop);
    c_bridge<int, std::string> other;
    CHECK_FALSE(other.complete(cookie, 1));
    CHECK_FALSE(bridge.complete(nullptr, 1));
    CHECK_FALSE(bridge.fail(this, errc::failed));
    for (std::uintptr_t bit = 1; bit != 0; bit <<= 1) {
        CHECK_FALSE(
            bridge.reclaim(std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(cookie) ^ bit)));
    }
    auto back = bridge.reclaim(cookie);
    REQUIRE(back);
    CHECK(back->state == "state");
    back.reset();
    run();
    CHECK(results.only().error == errc::abandoned);
}

TEST_CASE_METHOD(bridge_fixture, "bridge: a stale pointer misses the next use of a record")
{
    operation<int> record{results};
    void* const first = bridge.lend(loop.initiate<int>(loop.by_pointer(record)));
    CHECK(bridge.complete(first, 1));
    run();
    void* const second = bridge.lend(loop.initiate<int>(loop.by_pointer(record)));
    CHECK_FALSE(bridge.complete(first, 1));
    CHECK(bridge.complete(second, 2));
    run();
    CHECK(results.events().at(1).value == 2);
}

TEST_CASE_METHOD(bridge_fixture, "bridge: a stopped operation waits for the library")
{
    const errc reason = GENERATE(errc::cancelled, errc::timed_out, errc::shut_down);
    const timeout limit = reason == errc::timed_out ? std::chrono::milliseconds{1} : timeout{};
    ticket<int> work = loop.initiate<int>(loop.by_index(results, {.timeout = limit}));
    const token started = work.token();
    bool told = false;
    work.on_cancel([&] { told = true; });
    void* const cookie = bridge.lend(std::move(work));
    if (reason == errc::cancelled) {
        loop.cancel(started);
    } else if (reason == errc::shut_down) {
        loop.shutdown();
    }
    run_until([&] { return told; });
    io.poll();
    CHECK(results.size() == 0);

    const bool library_gave_up = GENERATE(false, true);
    CHECK((library_gave_up ? bridge.fail(cookie, make_error_code(std::errc::operation_canceled))
                           : bridge.complete(cookie, 3)));
    run();
    CHECK(results.only().error == (library_gave_up ? reason : act::error{}));
}

TEST_CASE_METHOD(bridge_fixture, "bridge: a buffer outlives its proactor until the library is done")
{
    auto buffer = std::make_shared<int>();
    const std::weak_ptr<int> watched = buffer;
    void* cookie = nullptr;
    {
        asio::io_context brief_io;
        const proactor brief{brief_io};
        cookie = bridge.lend(brief.initiate<int>(brief.by_index(
            [kept = std::move(buffer)](event<int>) { FAIL("a dead handler ran"); })));
    }
    CHECK_FALSE(watched.expired());
    std::jthread{[&] { bridge.complete(cookie, 1); }}.join();
    CHECK(watched.expired());
}

TEST_CASE_METHOD(loop_fixture, "bridge: a loan outlives its bridge, and its handler still waits")
{
    using brief_bridge = c_bridge<int, std::string>;
    static_assert(std::is_trivially_destructible_v<brief_bridge>, "a static one outlasts exit");
    const recorder<int> results;
    void* const cookie = std::make_unique<brief_bridge>()->lend(loop.start<int>(results), "state");
    io.poll();
    CHECK(results.size() == 0);

    CHECK_FALSE(c_bridge<int>::reclaim_any(cookie));
    auto back = brief_bridge::reclaim_any(cookie);
    REQUIRE(back);
    CHECK(back->state == "state");
    std::move(back->ticket).complete(5);
    run();
    CHECK(results.only().value == 5);
}

TEST_CASE_METHOD(loop_fixture, "bridge: a new one at the same address has none of the old loans")
{
    const recorder<int> results;
    std::optional<c_bridge<int>> bridge{std::in_place};
    void* const cookie = bridge->lend(loop.start<int>(results));
    bridge.emplace();
    CHECK_FALSE(bridge->complete(cookie, 7));
    CHECK(c_bridge<int>::reclaim_any(cookie));
    run();
    CHECK(results.only().error == errc::abandoned);
}

} // namespace
} // namespace act::test

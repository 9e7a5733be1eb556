// An operation goes out to a C library as a void*, and comes back to the loop from its callback.
// The callback is called outside the loop but on its thread, which leaves just the bookkeeping.

#include "harness/numbered_window.hpp"
#include "harness/suite.hpp"

#include <act/act.hpp>

#include <asio/post.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace bench {
namespace {

using result_handler = std::function<void(std::uint64_t)>;

struct through_act {
    template <class Handler>
    void* lend(Handler handler)
    {
        return bridge.lend(loop.initiate<std::uint64_t>(
            loop.by_index([handler](act::event<std::uint64_t> done) { handler(done.value); })));
    }

    void call_back(void* cookie, std::uint64_t result) { bridge.complete(cookie, result); }

    asio::io_context io;
    act::proactor loop{io};
    act::c_bridge<std::uint64_t> bridge;
};

/// The usual checked way.
struct through_locked_map {
    void* lend(result_handler handler)
    {
        const std::scoped_lock held{mutex};
        void* const cookie =
            reinterpret_cast<void*>(++last_id); // NOLINT(performance-no-int-to-ptr)
        handlers.emplace(cookie, std::move(handler));
        return cookie;
    }

    void call_back(void* cookie, std::uint64_t result)
    {
        const std::scoped_lock held{mutex};
        if (auto found = handlers.extract(cookie)) {
            asio::post(io, [handler = std::move(found.mapped()), result] { handler(result); });
        }
    }

    asio::io_context io;
    std::mutex mutex;
    std::unordered_map<void*, result_handler> handlers;
    std::uintptr_t last_id = 0;
};

/// The usual unchecked way, in which a repeated callback corrupts memory.
struct through_raw_pointer {
    static void* lend(result_handler handler) { return new result_handler{std::move(handler)}; }

    void call_back(void* cookie, std::uint64_t result)
    {
        std::unique_ptr<result_handler> handler{static_cast<result_handler*>(cookie)};
        asio::post(io, [handler = std::move(handler), result] { (*handler)(result); });
    }

    asio::io_context io;
};

template <class Way>
void lend_and_call_back(trial& run)
{
    Way way;
    std::vector<void*> cookies(1024);
    numbered_window calls{run, cookies.size()};
    for (bool more = true; more;) {
        for (std::uint64_t n = 0; n < cookies.size(); ++n) {
            calls.start();
            cookies[n] = way.lend([&calls, n](std::uint64_t result) {
                check(result == n, "the result of another call");
                static_cast<void>(calls.finish());
            });
        }
        for (std::uint64_t n = 0; n < cookies.size(); ++n) {
            way.call_back(cookies[n], n);
        }
        way.io.restart();
        way.io.run();
        more = run.count(0);
    }
    calls.check_drained();
}

} // namespace

suite make_suite()
{
    return {
        .name = "c_bridge",
        .cases = {{.name = "round-trip",
                   .description = "1024 pointers lent, handed back and dispatched",
                   .unit = unit::nanoseconds,
                   .act = {{"act::c_bridge", nanoseconds_each(lend_and_call_back<through_act>)}},
                   .peers = {{"locked map + post",
                              nanoseconds_each(lend_and_call_back<through_locked_map>)},
                             {"unchecked pointer + post",
                              nanoseconds_each(lend_and_call_back<through_raw_pointer>)}}}}};
}

} // namespace bench

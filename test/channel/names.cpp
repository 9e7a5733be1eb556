// Name lookups, through a `getaddrinfo` that stands in for the system's and asks no server.

#include "channel/client_fixture.hpp"
#include "codecs/memcached.hpp"
#include "support/child_process.hpp"
#include "support/threads.hpp"

#include <act/channel/listener.hpp>

#include <dlfcn.h>
#include <netdb.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

namespace act::test::names {
namespace {

using namespace std::chrono_literals;
using cache = channel<sample::memcached::codec>;

/// Holds up the lookups of names under `slow.test` for as long as it lives.
class slow_names {
public:
    slow_names()
    {
        change([](state& now) { now = {.is_holding = true}; });
    }
    slow_names(const slow_names&) = delete;
    slow_names& operator=(const slow_names&) = delete;

    ~slow_names()
    {
        release();
        std::unique_lock held{shared().mutex};
        shared().changed.wait(held, [] { return shared().now.waiting == 0; });
    }

    static void release()
    {
        change([](state& now) { now.is_holding = false; });
    }

    /// In the child of a fork. Nothing is held up afterwards.
    static void forget_other_threads() { std::construct_at(&shared()); }

    [[nodiscard]] static int waiting()
    {
        const std::scoped_lock held{shared().mutex};
        return shared().now.waiting;
    }

    static void hold_up()
    {
        change([](state& now) { ++now.waiting; });
        std::unique_lock held{shared().mutex};
        shared().changed.wait_for(held, 2 * loop_fixture::patience,
                                  [] { return !shared().now.is_holding; });
        --shared().now.waiting;
        shared().changed.notify_all();
    }

private:
    struct state {
        bool is_holding = false;
        int waiting = 0;
    };

    struct guarded {
        std::mutex mutex;
        std::condition_variable changed;
        state now;
    };

    static guarded& shared()
    {
        static guarded only;
        return only;
    }

    static void change(void (*how)(state&))
    {
        const std::scoped_lock held{shared().mutex};
        how(shared().now);
        shared().changed.notify_all();
    }
};

struct named_server : client_fixture {
    [[nodiscard]] endpoint at(std::string host) const
    {
        return {std::move(host), accepting.local().port()};
    }

    slow_names slow;
    listener accepting{loop, "127.0.0.1:0",
                       [this](stream_socket socket) { accepted.push_back(std::move(socket)); }};
    std::vector<stream_socket> accepted;
};

TEST_CASE_METHOD(named_server, "names: slow ones hold up no other, and each is asked for once")
{
    std::list<cache> stuck;
    for (int count = 0; count < 60; ++count) {
        stuck.emplace_back(loop, at(fmt::format("{}.slow.test", count % 20)));
    }
    const cache quick{loop, at("localhost.")};
    run_until([&] { return quick.is_connected() && slow_names::waiting() >= 20; });
    CHECK(slow_names::waiting() == 20);
    stuck.pop_front();
    slow_names::release();
    run_until([&] { return std::ranges::all_of(stuck, &cache::is_connected); });
}

TEST_CASE_METHOD(named_server, "names: one that does not exist is reported")
{
    const cache missing{loop, at("missing.test")};
    run_until([&] { return static_cast<bool>(missing.close_reason()); });
    CHECK_THAT(missing.close_reason().message(),
               contains("cannot connect to missing.test") && contains("Host not found"));
    CHECK_THROWS_WITH(listener(loop, "missing.test:0", [](stream_socket) {}),
                      contains("cannot listen on missing.test") && contains("Host not found"));
}

// ThreadSanitizer lets no thread start in the child of a process that has several.
#if defined(__SANITIZE_THREAD__)
#define NAMES_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define NAMES_UNDER_TSAN
#endif
#endif

#ifndef NAMES_UNDER_TSAN
TEST_CASE_METHOD(named_server, "names: a child does not wait for its parent's lookup")
{
    const cache stuck{loop, at("a.slow.test")};
    run_until([] { return slow_names::waiting() == 1 && other_threads_sleep(); });
    const process_result child = run_forked([&] {
        io.notify_fork(asio::io_context::fork_child);
        slow_names::forget_other_threads();
        const cache own{loop, at("a.slow.test")};
        run_until([&] { return own.is_connected(); });
    });
    CHECK(child.exit_code == 0);
}
#endif

TEST_CASE("names: a slow one holds up no deadline, shutdown or destructor")
{
    const slow_names slow;
    const errc ending = GENERATE(errc::disconnected, errc::shut_down, errc{});
    {
        asio::io_context io;
        proactor loop{io};
        cache stuck{loop,
                    "a.slow.test:1",
                    {.connect_timeout = ending == errc::disconnected ? timeout{20ms} : 1h}};
        const recorder<bool> result;
        stuck.async_call<bool>(sample::memcached::erase{"k"}, loop.by_index(result));
        while (slow_names::waiting() == 0) {
            std::this_thread::yield();
        }
        if (ending == errc::shut_down) {
            loop.shutdown();
        }
        if (ending != errc{}) {
            io.run_for(loop_fixture::patience);
            CHECK(io.stopped());
            CHECK(result.only().error == ending);
        }
    }
    CHECK(slow_names::waiting() == 1);
}

} // namespace
} // namespace act::test::names

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found)
{
    const std::string_view host = name;
    if (host.ends_with(".slow.test")) {
        act::test::names::slow_names::hold_up();
    } else if (host != "localhost" && host != "127.0.0.1") {
        return EAI_NONAME;
    }
    const auto real = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
    return real("127.0.0.1", service, hints, found);
}

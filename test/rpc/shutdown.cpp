// One shutdown, with an operation of every service pending.

#include "service_fixture.hpp"

#include <act/reference/registry.hpp>
#include <act/rpc/topics.hpp>
#include <act/services/file_service.hpp>
#include <act/services/thread_pool.hpp>
#include <act/services/timer_service.hpp>

#include <asio/local/connect_pair.hpp>

#include <fstream>
#include <functional>
#include <map>
#include <thread>

namespace act::test::every_service {
namespace {

using namespace std::chrono_literals;

struct shutdown_fixture : service_fixture {
    /// Calls `start(tag)` now, and once more from the handler of the final event.
    template <class T, class Start>
    void start_twice(const std::string& name, Start start)
    {
        using handler = std::function<void(event<T>)>;
        const auto note = [&own = endings[name]](const event<T>& done) {
            if (!done.more) {
                own.push_back(done.error);
            }
        };
        start(loop.by_index(handler{[this, note, start](event<T> done) {
            note(done);
            if (!done.more) {
                start(loop.by_index(handler{note}));
            }
        }}));
    }

    std::map<std::string, std::vector<act::error>> endings;
};

} // namespace

TEST_CASE_METHOD(shutdown_fixture, "a shutdown ends every kind of operation, and refuses the next")
{
    const temporary_folder folder;
    file_service files{loop, {.use_ring = GENERATE(true, false)}};
    std::ofstream{folder.path() / "data"} << "text";
    const recorder<file> opened;
    files.async_open(folder.path() / "data", {}, loop.by_index(opened));
    run_until([&] { return opened.size() == 1; });

    timer_service timers{loop};
    thread_pool pool{loop, {.threads = 1}};
    completion_queue<int> queue{loop};
    asio::local::stream_protocol::socket near{io};
    asio::local::stream_protocol::socket far{io};
    asio::local::connect_pair(near, far);
    char byte = 0;
    const bus topics;
    rpc::exported_topics exported{loop, *server};
    exported.add(topics.open<int>("numbers"));
    const rpc::client client{loop, address};
    registry references{loop};
    const recorder<int> answers;
    const registration object = references.add<int>("object", answers);

    start_twice<void>("timer", [&](auto tagged) { timers.async_wait(1h, tagged); });
    start_twice<std::uint64_t>("ticks", [&](auto tagged) { timers.async_every(1h, tagged); });
    for (const char* const name : {"running job", "queued job"}) {
        start_twice<void>(name, [&](auto tagged) {
            pool.async_run(
                [](const std::stop_token& stop) {
                    while (!stop.stop_requested()) {
                        std::this_thread::sleep_for(1ms);
                    }
                },
                tagged);
        });
    }
    start_twice<queued_event<int>>("pop", [&](auto tagged) { queue.async_pop(tagged); });
    start_twice<std::size_t>(
        "socket", [&](auto tagged) { near.async_read_some(asio::buffer(&byte, 1), tagged); });
    start_twice<rpc::value>(
        "call", [&](auto tagged) { client.async_call<rpc::value>("await", array_of(), tagged); });
    start_twice<message<int>>("subscription", [&](auto tagged) {
        subscriber<int>{loop, topics, "numbers"}.async_subscribe(tagged);
    });
    start_twice<message<int>>("remote subscription", [&](auto tagged) {
        subscriber<int>{loop, rpc::remote_topics{client}, "numbers"}.async_subscribe(tagged);
    });
    start_twice<void>("retry", [&](auto tagged) {
        const auto attempt = [&](std::size_t, child_tag<void> child) {
            timers.async_wait(1h, std::move(child));
        };
        async_retry<void>(loop, {}, attempt, tagged);
    });
    const reference sealed = references.issue("object", "cookie");
    if (GENERATE(false, true)) {
        check_serves(client);
    }
    std::array<std::byte, 4> bytes{};
    start_twice<std::size_t>(
        "file", [&](auto tagged) { files.async_read(opened.only().value, 0, bytes, tagged); });

    loop.shutdown();
    run();
    for (const auto& [name, errors] : endings) {
        CAPTURE(name);
        REQUIRE(errors.size() == 2);
        // A read that the kernel has done is reported as done.
        CHECK((errors[0] == errc::shut_down || (name == "file" && bytes[0] == std::byte{'t'})));
        CHECK(errors[1] == errc::shut_down);
    }
    CHECK(answers.only().error == errc::shut_down);
    CHECK(references.complete(sealed, 1) == errc::shut_down);
}

} // namespace act::test::every_service

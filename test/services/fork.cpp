// What a child finds when it inherits a service. It reports on its output, and starts no thread.

#include "file_fixture.hpp"
#include "gate.hpp"
#include "support/child_process.hpp"
#include "support/threads.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>

namespace act::test {
namespace {

std::string output_of_child(const std::function<void()>& body)
{
    const process_result child = run_forked([&] {
        body();
        static_cast<void>(std::fflush(stdout));
    });
    INFO(child.err);
    CHECK(child.exit_code == 0);
    return child.out;
}

/// Prints a `u` for each event that says that its service is inherited.
template <class T>
void print_refusals(const recorder<T>& seen)
{
    for (const event<T>& each : seen.events()) {
        const bool refused = each.error == errc::unsupported &&
                             each.error.message().find("before a fork") != std::string::npos;
        fmt::print("{}", refused ? "u" : each.error.message());
    }
}

TEST_CASE_METHOD(loop_fixture, "fork: an inherited pool ends every job, and the parent's goes on")
{
    gate door;
    const recorder<void> ended;
    std::optional<thread_pool> pool{std::in_place, loop, pool_options{.threads = 1}};
    const auto start = [&] { return pool->async_run([&] { door.pass(); }, loop.by_index(ended)); };
    const token running = start();
    start();
    run_until([&] { return door.arrived() == 1 && other_threads_sleep(); });

    const int use = GENERATE(0, 1, 2, 3);
    const std::string said = output_of_child([&] {
        io.notify_fork(asio::io_context::fork_child);
        if (use == 1) {
            start();
        } else if (use == 2) {
            loop.cancel(running);
        } else if (use == 3) {
            pool.reset();
        }
        io.run();
        pool.reset();
        print_refusals(ended);
    });
    door.open();
    run();
    CHECK(said == (use == 1 ? "uuu" : "uu"));
    CHECK(std::ranges::count(ended.events(), act::error{}, &event<void>::error) == 2);
}

TEST_CASE_METHOD(file_fixture, "fork: an inherited file service refuses, and writes nothing")
{
    serve_both_ways({.threads = 1});
    const auto path = make("kept", "abc");
    const file target = open(path, {.access = file_access::write});
    run_until(other_threads_sleep);
    write(target, 0, "p");

    CHECK(output_of_child([&] {
              io.notify_fork(asio::io_context::fork_child);
              write(target, 1, "c");
              io.restart();
              io.run();
              files.reset();
              print_refusals(transfers);
          }) == "uu");
    CHECK(contents(path) == "abc");
    CHECK(last_transfer().value == 1);
    CHECK(contents(path) == "pbc");
}

TEST_CASE_METHOD(file_fixture, "fork: a child's destructors leave the parent's ring alone")
{
    files.emplace(loop);
    if (files->ring_refusal()) {
        return;
    }
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    const file reading{ends[0]};
    const file writing{ends[1]};
    std::array<char, 1> got{};
    read(reading, 0, got);
    io.poll();

    CHECK(output_of_child([&] { files.reset(); }).empty());
    REQUIRE(::write(ends[1], "x", 1) == 1);
    CHECK(last_transfer().error == act::error{});
    CHECK(got[0] == 'x');
}

} // namespace
} // namespace act::test

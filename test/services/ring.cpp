// What only a ring does, and what happens without one.

#include "file_fixture.hpp"

#include "support/child_process.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <thread>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// A pipe keeps a read in the kernel for as long as the test likes, which no disk does.
struct ring_fixture : file_fixture {
    ring_fixture()
    {
        files.emplace(loop, file_options{.ring_entries = 4});
        std::array<int, 2> ends{};
        REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
        output = file{ends[0]};
        input = file{ends[1]};
    }

    [[nodiscard]] bool has_ring() const
    {
        if (files->ring_refusal()) {
            WARN("No ring to test: " << files->ring_refusal().message());
        }
        return !files->ring_refusal();
    }

    void send(std::string_view text) const
    {
        REQUIRE(::write(input.native_handle(), text.data(), text.size()) == std::ssize(text));
    }

    file output;
    file input;
};

/// Makes one system call fail in this process from now on, as a container's sandbox does.
void forbid_call(std::uint32_t call, int error)
{
    std::array<sock_filter, 4> filter{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{filter.size(), filter.data()};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
        throw std::system_error{errno, std::system_category(), "seccomp"};
    }
}

TEST_CASE_METHOD(ring_fixture, "ring: short reads go on, and a stop reports what they read")
{
    if (!has_ring()) {
        return;
    }
    std::string buffer(4, '?');
    read(output, 0, buffer);
    send("ab");
    run_until([&] { return buffer == "ab??"; });
    CHECK(transfers.size() == 0);
    send("cde");
    CHECK(last_transfer().value == 4);

    const token reading = read(output, 0, buffer);
    run_until([&] { return buffer == "ebcd"; });
    loop.cancel(reading);
    CHECK(last_transfer().error == errc::cancelled);
    CHECK(last_transfer().value == 1);

    read(output, 0, buffer, {.timeout = 2ms});
    CHECK(last_transfer().error == errc::timed_out);
}

TEST_CASE_METHOD(ring_fixture, "ring: completions that overflow are not lost, and nothing spins")
{
    if (!has_ring()) {
        return;
    }
    std::string buffer(1000, '?');
    std::vector<token> tokens;
    for (char& each : buffer) {
        tokens.push_back(read(output, 0, {&each, 1}));
    }
    CHECK(io.run_for(20ms) < 10);
    send(std::string(600, 'x'));
    run_until([&] { return transfers.size() == 600; });
    for (const token each : tokens) {
        loop.cancel(each);
    }
    run();
    CHECK(std::ranges::count(buffer, 'x') == 600);
    CHECK(std::ranges::count(transfers.events(), errc::cancelled, &event<std::size_t>::error) ==
          400);
}

TEST_CASE_METHOD(ring_fixture, "ring: the kernel holds no buffer after the end")
{
    if (!has_ring()) {
        return;
    }
    std::string buffer(100, '?');
    for (char& each : buffer) {
        read(output, 0, {&each, 1});
    }
    io.poll();
    const errc reason = GENERATE(errc::cancelled, errc::shut_down);
    if (reason == errc::shut_down) {
        loop.shutdown();
        run();
    } else {
        files.reset();
    }
    send("late");
    run();
    CHECK(std::ranges::count(transfers.events(), reason, &event<std::size_t>::error) == 100);
    CHECK(buffer == std::string(100, '?'));
}

TEST_CASE_METHOD(ring_fixture, "ring: a read outlives the thread that submitted it")
{
    if (!has_ring()) {
        return;
    }
    std::string buffer(2, '?');
    read(output, 0, buffer);
    std::jthread{[&] { io.poll(); }}.join();
    send("ok");
    CHECK_FALSE(last_transfer().error);
    CHECK(buffer == "ok");
}

TEST_CASE("ring: where it is refused, files work and the program can ask why")
{
    const auto call = static_cast<std::uint32_t>(
        GENERATE(SYS_io_uring_setup, SYS_io_uring_register, SYS_io_uring_enter));
    const int error = GENERATE(EPERM, ENOSYS, ENOMEM, EINVAL);
    const process_result child = run_forked([=] {
        file_fixture sandboxed;
        const act::error usual = file_service{sandboxed.loop}.ring_refusal();
        forbid_call(call, error);
        sandboxed.files.emplace(sandboxed.loop);
        const act::error refusal = sandboxed.files->ring_refusal();
        std::string buffer(4, '?');
        sandboxed.read(sandboxed.open(sandboxed.make("source", "text")), 0, buffer);
        sandboxed.run();
        const bool explained = usual ? bool{refusal} : refusal == std::errc{error};
        fmt::print(stderr, "{} {}", buffer, explained ? "explained" : refusal.message());
    });
    CHECK(child.err == "text explained");
    CHECK(child.exit_code == 0);
}

} // namespace
} // namespace act::test

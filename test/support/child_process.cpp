#include "support/child_process.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

namespace act::test {
namespace {

template <typename Result>
Result checked(Result result, const char* call)
{
    if (result < 0) {
        throw std::system_error{errno, std::generic_category(), call};
    }
    return result;
}

// The arguments are prepared before the fork, since the child of a threaded test cannot allocate.
std::function<void()> executing(const std::vector<std::string>& command)
{
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& argument : command) {
        arguments.push_back(const_cast<char*>(argument.c_str()));
    }
    arguments.push_back(nullptr);
    return [arguments] {
        // Asio's sockets survive exec, and a copy in the child would keep a closed one open.
        ::closefrom(STDERR_FILENO + 1);
        ::execvp(arguments.front(), arguments.data());
        std::perror(arguments.front());
        ::_exit(127);
    };
}

// noexcept, so that an exception cannot unwind into the child's copy of the test runner.
[[noreturn]] void run_as_child(const std::function<void()>& body) noexcept
{
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_file{};
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    // Catch2's handlers would report the child's death as a failed test.
    for (const int number : {SIGABRT, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM}) {
        static_cast<void>(std::signal(number, SIG_DFL));
    }
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    body();
    static_cast<void>(std::fflush(nullptr));
    ::_exit(0);
}

} // namespace

child_process::capture::capture()
    : descriptor_{checked(::memfd_create("output", MFD_CLOEXEC), "memfd_create")}
{
    // Without this, two threads of the child could write at the same offset.
    ::fcntl(descriptor_, F_SETFL, O_APPEND);
}

child_process::capture::~capture()
{
    ::close(descriptor_);
}

void child_process::capture::replace(int descriptor) const
{
    ::dup2(descriptor_, descriptor);
}

std::string child_process::capture::unread() const
{
    std::string text;
    std::array<char, 4096> block{};
    while (const auto size =
               checked(::pread(descriptor_, block.data(), block.size(), offset_ + std::ssize(text)),
                       "pread")) {
        text.append(block.data(), static_cast<std::size_t>(size));
    }
    return text;
}

child_process::child_process(const std::vector<std::string>& command)
    : child_process{command.at(0), executing(command)}
{
}

child_process child_process::fork(const std::function<void()>& body)
{
    return {"the forked child", body};
}

child_process::child_process(std::string name, const std::function<void()>& body)
    : name_{std::move(name)}
{
    static_cast<void>(std::fflush(nullptr)); // Or the child would repeat what is buffered.
    pid_ = checked(::fork(), "fork");
    if (pid_ == 0) {
        out_.replace(STDOUT_FILENO);
        err_.replace(STDERR_FILENO);
        run_as_child(body);
    }
}

child_process::~child_process()
{
    if (!status_) {
        ::kill(pid_, SIGKILL);
        TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
    }
}

std::string child_process::read_line(std::chrono::milliseconds timeout)
{
    wait_until([this] { return has_ended() || out_.unread().find('\n') != std::string::npos; },
               timeout);
    const std::string text = out_.unread();
    const auto end = text.find('\n');
    if (end == std::string::npos) {
        fail("ended without writing a line");
    }
    out_.consume(end + 1);
    return text.substr(0, end);
}

void child_process::signal(int number)
{
    if (!has_ended()) {
        checked(::kill(pid_, number), "kill");
    }
}

void child_process::stop()
{
    signal(SIGSTOP);
    siginfo_t changed{};
    checked(::waitid(P_PID, static_cast<id_t>(pid_), &changed, WSTOPPED | WEXITED | WNOWAIT),
            "waitid");
}

process_result child_process::wait(std::chrono::milliseconds timeout)
{
    wait_until([this] { return has_ended(); }, timeout);
    const int status = status_.value();
    return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            .out = out_.unread(),
            .err = err_.unread()};
}

bool child_process::has_ended()
{
    int status = 0;
    if (!status_ && checked(::waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
        status_ = status;
    }
    return status_.has_value();
}

void child_process::wait_until(const std::function<bool()>& done, std::chrono::milliseconds timeout)
{
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!done()) {
        if (std::chrono::steady_clock::now() >= deadline) {
            fail(fmt::format("kept the test waiting for {} ms", timeout.count()));
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
}

void child_process::fail(const std::string& what) const
{
    throw std::runtime_error{
        fmt::format("{} {}\nstdout: {}\nstderr: {}", name_, what, out_.unread(), err_.unread())};
}

process_result run_process(const std::vector<std::string>& command,
                           std::chrono::milliseconds timeout)
{
    return child_process{command}.wait(timeout);
}

process_result run_forked(const std::function<void()>& body)
{
    return child_process::fork(body).wait();
}

} // namespace act::test

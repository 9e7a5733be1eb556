// Other processes under a test's control: servers, peers, samples, and code that should die.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace act::test {

/// How a process ended, and what it wrote that `read_line` had not already returned.
struct process_result {
    int exit_code = -1; ///< -1 if a signal ended it.
    int signal = 0;     ///< 0 if it exited.
    std::string out;
    std::string err;
};

/// A process with empty input and captured output. It is killed on destruction, or when the thread
/// that started it ends. Every wait is bounded, and throws with the child's stderr when time is up.
class child_process {
public:
    /// Long enough for a loaded machine under a sanitizer: only a failing test waits this long.
    static constexpr std::chrono::seconds patience{60};

    /// Runs `command[0]`, found on PATH. If that fails the child says why and exits with 127.
    explicit child_process(const std::vector<std::string>& command);

    /// Runs `body` in a fork of this process, which should have no other threads. The child exits
    /// with 0 if `body` returns, and an exception terminates it.
    static child_process fork(const std::function<void()>& body);

    child_process(const child_process&) = delete;
    child_process& operator=(const child_process&) = delete;
    ~child_process();

    [[nodiscard]] pid_t pid() const noexcept { return pid_; }

    /// The next line of stdout, without its newline. Throws if the process ends first.
    std::string read_line(std::chrono::milliseconds timeout = patience);

    /// Does nothing once the process has ended.
    void signal(int number);

    /// Sends SIGSTOP, and waits until it has taken effect. SIGCONT undoes it.
    void stop();

    bool has_ended();
    process_result wait(std::chrono::milliseconds timeout = patience);

private:
    /// An unnamed file. Unlike a pipe it never fills, so the child runs on while nobody reads.
    class capture {
    public:
        capture();
        capture(const capture&) = delete;
        capture& operator=(const capture&) = delete;
        ~capture();

        void replace(int descriptor) const;
        [[nodiscard]] std::string unread() const;
        void consume(std::size_t size) { offset_ += static_cast<off_t>(size); }

    private:
        int descriptor_;
        off_t offset_ = 0;
    };

    child_process(std::string name, const std::function<void()>& body);

    void wait_until(const std::function<bool()>& done, std::chrono::milliseconds timeout);
    [[noreturn]] void fail(const std::string& what) const;

    std::string name_;
    capture out_;
    capture err_;
    pid_t pid_;
    std::optional<int> status_;
};

/// Runs a program to its end.
process_result run_process(const std::vector<std::string>& command,
                           std::chrono::milliseconds timeout = child_process::patience);

/// Runs `body` to its end in a fork, to see it die: check `signal == SIGABRT` and `err`.
process_result run_forked(const std::function<void()>& body);

} // namespace act::test

// How the samples show what they are doing.
#pragma once

#include "support/command_line.hpp"

#include <act/core/alarm.hpp>
#include <act/inspect/inspector.hpp>
#include <act/proactor/initiator.hpp>

#include <asio/signal_set.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace sample {

inline constexpr std::size_t trace_capacity = 65'536;

/// Throws if the file cannot be written.
void write_trace(const std::string& path, std::span<const act::trace> loops,
                 const std::string& process_name);

/// `--trace` and `--metrics`. An empty path turns that output off.
struct inspect_flags {
    command_line& add_to(command_line& flags);

    std::string trace_file;
    std::string metrics_file;
};

/// At each SIGUSR1, writes the files and then prints the tree of what is pending. It keeps
/// `io.run()` going until the loop is shut down, or until `stop_listening`.
class inspection {
public:
    /// Throws if a file cannot be written.
    explicit inspection(const act::initiator& loop, inspect_flags outputs = {},
                        std::string name = {});

    void write_files() const;
    void stop_listening();

private:
    void await_signal();
    void report() const;

    inspect_flags outputs_;
    std::string name_;
    act::inspector inspector_;
    asio::signal_set signal_;
    bool listening_ = true;
    act::alarm shutdown_;
};

} // namespace sample

#include "support/inspection.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <system_error>

namespace sample {
namespace {

void write_output(const std::string& path, const std::function<void(std::ostream&)>& fill)
{
    std::ofstream file{path};
    if (file) {
        fill(file);
        file.close();
    }
    if (!file) {
        throw std::system_error{errno, std::generic_category(), "cannot write " + path};
    }
}

} // namespace

void write_trace(const std::string& path, std::span<const act::trace> loops,
                 const std::string& process_name)
{
    write_output(path, [&](std::ostream& file) {
        act::write_chrome_trace(file, loops, {.process_name = process_name});
    });
}

command_line& inspect_flags::add_to(command_line& flags)
{
    return flags.option("trace", "File for a trace, written at SIGUSR1 and at exit", trace_file)
        .option("metrics", "File for Prometheus metrics, written likewise", metrics_file);
}

inspection::inspection(const act::initiator& loop, inspect_flags outputs, std::string name)
    : outputs_{std::move(outputs)},
      name_{std::move(name)},
      inspector_{loop,
                 {.trace_capacity = outputs_.trace_file.empty() ? 0 : trace_capacity,
                  .metrics = !outputs_.metrics_file.empty()}},
      signal_{loop.get_executor(), SIGUSR1},
      shutdown_{loop, [this] { stop_listening(); }}
{
    write_files(); // A bad path is better found now than at the end.
    shutdown_.at_shutdown();
    await_signal();
}

void inspection::write_files() const
{
    if (!outputs_.trace_file.empty()) {
        const act::trace recorded = inspector_.trace();
        write_trace(outputs_.trace_file, {&recorded, 1}, name_);
    }
    if (!outputs_.metrics_file.empty()) {
        write_output(outputs_.metrics_file,
                     [&](std::ostream& file) { file << act::to_prometheus(inspector_.metrics()); });
    }
}

void inspection::stop_listening()
{
    listening_ = false;
    signal_.cancel();
}

void inspection::await_signal()
{
    signal_.async_wait([this](std::error_code error, int /*signal*/) {
        if (!error && listening_) {
            report();
            await_signal();
        }
    });
}

void inspection::report() const
{
    try {
        write_files();
    } catch (const act::asio_system_error& failure) { // No reason to stop serving.
        fmt::print(stderr, "{}\n", failure.what());
    }
    static_cast<void>(std::fputs(act::to_tree(inspector_.pending()).c_str(), stdout));
    static_cast<void>(std::fflush(stdout));
}

} // namespace sample

// Runs a small cluster under random faults in virtual time, and checks the library's promise.

#include "scenario.hpp"
#include "support/command_line.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>

namespace {

/// A signal handler can be told nothing in any other way.
std::atomic<std::uint64_t> seed_in_play;

void name_seed_and_die(int signal)
{
    std::array<char, 64> line{};
    const auto written = fmt::format_to_n(line.data(), line.size(), "simulate: seed {}: crashed\n",
                                          seed_in_play.load());
    [[maybe_unused]] const auto ignored = ::write(STDERR_FILENO, line.data(), written.size);
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
}

void play_seeds(std::uint64_t first, std::uint64_t count, bool verbose)
{
    for (const int signal : {SIGABRT, SIGSEGV}) {
        // A sanitizer's handler has more to say.
        struct sigaction present{};
        if (::sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL) {
            static_cast<void>(std::signal(signal, name_seed_and_die));
        }
    }
    simulation::tally counts;
    for (std::uint64_t played = 0; played < count; ++played) {
        seed_in_play = first + played;
        simulation::play(first + played, counts, verbose);
    }
    counts.print();
}

} // namespace

int main(int argc, char** argv)
{
    std::uint64_t seed = 1;
    std::uint64_t seeds = 1;
    bool verbose = false;
    return sample::command_line{"simulate", "Checks that every operation ends once, under faults."}
        .option("seed", "The first seed", seed)
        .option("seeds", "How many seeds to play, counting up", seeds, 1)
        .flag("verbose", "Print each thing that happens, with its time in milliseconds", verbose)
        .run(argc, argv, [&] { play_seeds(seed, seeds, verbose); });
}

// Runs the rounds at a tenth of the size and at the size itself, and judges what they cost.

#include "rounds.hpp"
#include "support/command_line.hpp"
#include "usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <stdexcept>

namespace act::soak {
namespace {

constexpr double mebibyte = 1 << 20;

/// Of the later half of the rounds over the earlier half. A leak of 16 bytes a call is above it.
constexpr double most_drift = 1.05;
/// For ten times the size. Caches and tables that double explain the rest; a square would give 100.
constexpr double most_memory_growth = 15;
constexpr double most_cpu_growth = 25;

using side = side_cost round_cost::*;

std::vector<round_cost> run_and_print(const load& size, std::size_t rounds)
{
    fmt::print("{} connections, {} calls: CPU seconds, and MiB once connected and with every call "
               "pending\n{:>5} {:>26} {:>26}\n",
               size.connections, size.calls, "round", "caller", "three servers");
    static_cast<void>(std::fflush(stdout));
    std::vector<round_cost> costs = run_rounds(size, rounds);
    const auto columns = [](const side_cost& cost) {
        return fmt::format("{:8.2f} {:8.1f} {:8.1f}", cost.cpu.count(),
                           cost.bytes_connected / mebibyte, cost.bytes_pending / mebibyte);
    };
    for (std::size_t round = 0; round < costs.size(); ++round) {
        fmt::print("{:5} {} {}\n", round + 1, columns(costs[round].caller),
                   columns(costs[round].servers));
    }
    return costs;
}

double most_memory(std::span<const round_cost> costs, side of)
{
    const auto memory = [of](const round_cost& cost) { return (cost.*of).bytes_pending; };
    return memory(std::ranges::max(costs, {}, memory));
}

/// The least, since whatever else the machine does can only add to it.
double least_cpu(std::span<const round_cost> costs, side of)
{
    const auto cpu = [of](const round_cost& cost) { return (cost.*of).cpu.count(); };
    return cpu(std::ranges::min(costs, {}, cpu));
}

bool is_within_budget(std::span<const round_cost> tenth, std::span<const round_cost> whole)
{
    bool within = true;
    for (const auto& [name, of] :
         {std::pair{"caller", &round_cost::caller}, std::pair{"servers", &round_cost::servers}}) {
        const auto judge = [&within, name = name](const char* what, double ratio, double most) {
            fmt::print("{:8} {:38} x{:5.2f}, at most x{}\n", name, what, ratio, most);
            within = within && ratio <= most;
        };
        const std::size_t half = whole.size() / 2;
        judge("memory, later rounds over earlier",
              most_memory(whole.subspan(half), of) / most_memory(whole.first(half), of),
              most_drift);
        judge("memory, whole size over a tenth", most_memory(whole, of) / most_memory(tenth, of),
              most_memory_growth);
        judge("CPU time, whole size over a tenth", least_cpu(whole, of) / least_cpu(tenth, of),
              most_cpu_growth);
    }
    return within;
}

void run_soak(const load& size, std::size_t rounds, bool ignores_cost)
{
    constexpr std::size_t spare_descriptors = 100;
    if (size.connections < 40 || size.calls < size.connections) {
        throw std::invalid_argument{"a soak needs 40 connections or more, and a call for each"};
    }
    allow_descriptors(size.connections + spare_descriptors);
    const auto tenth = run_and_print({size.connections / 10, size.calls / 10}, rounds);
    const auto whole = run_and_print(size, rounds);
    fmt::print("every call ended once and as it should, and every descriptor came back\n");
    if (!ignores_cost && !is_within_budget(tenth, whole)) {
        throw std::runtime_error{"a cost is over its budget"};
    }
}

} // namespace
} // namespace act::soak

int main(int argc, char** argv)
{
    act::soak::load size{.connections = 10'000, .calls = 1'000'000};
    std::size_t rounds = 8;
    bool ignores_cost = false;
    std::string served;
    std::string visited;
    return sample::command_line{"soak",
                                "Keeps many calls pending while peers are killed and paused."}
        .option("connections", "Connections at once", size.connections, 1)
        .option("calls", "Calls pending at once", size.calls, 1, 4'000'000)
        .option("rounds", "Rounds at each size", rounds, 2, 1000)
        .flag("ignore-cost", "Pass whatever the memory and CPU time", ignores_cost)
        .option("serve", "Be one of a soak's servers, at this address", served)
        .option("visit", "Be the client that a soak kills, of this address", visited)
        .run(argc, argv, [&] {
            if (!served.empty()) {
                act::soak::serve(served);
            } else if (!visited.empty()) {
                act::soak::visit(visited, size);
            } else {
                act::soak::run_soak(size, rounds, ignores_cost);
            }
        });
}

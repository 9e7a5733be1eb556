// A server on one core, whose method burns 1 ms of CPU, under more load than it can carry.

#include "harness/suite.hpp"

#include "harness/check.hpp"
#include "overload/caller.hpp"
#include "overload/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace bench::overload {
namespace {

using namespace std::chrono_literals;

constexpr auto call_timeout = 200ms;

struct entrant {
    std::string name;
    std::function<void(scenario&)> run;
    /// Calls a second, once measured. All the entrant's cases share it.
    std::shared_ptr<double> capacity = std::make_shared<double>();
};

double in_nanoseconds(clock::duration time)
{
    return std::chrono::duration<double, std::nano>{time}.count();
}

/// The rate at which a burst is answered, when no call is short of time.
double measure_capacity(const entrant& who, seconds length)
{
    const auto count = static_cast<std::size_t>(2 * length / 1ms);
    scenario setup{{caller{std::vector<clock::duration>(count), long_timeout}}};
    who.run(setup);
    const caller& burst = setup.callers().front();
    check(burst.all_succeeded(), "a call of a burst was refused");
    return *who.capacity =
               static_cast<double>(count) / seconds{burst.successes().back().ended}.count();
}

/// Poisson arrivals, given that their number is exactly what the rate says.
void add_arrivals(std::vector<clock::duration>& due, double per_second, seconds from, seconds span)
{
    std::mt19937_64 random{due.empty() ? 1U : 2U}; // The same for every contender.
    std::uniform_real_distribution<double> share;
    for (auto left = static_cast<std::size_t>(per_second * span.count()); left > 0; --left) {
        due.push_back(std::chrono::round<clock::duration>(from + span * share(random)));
    }
}

/// Just over capacity a queue grows slowly, and looks healthy until its wait reaches the deadline.
seconds warm_up_for(double load, seconds length)
{
    return load < 1 ? length : std::max<seconds>(length * 10 / 3, call_timeout * load / (load - 1));
}

/// Calls count by when they end. By when they were due, a growing queue would pass for capacity.
figures goodput_and_p99(const entrant& who, double load, seconds length)
{
    const double capacity = *who.capacity > 0 ? *who.capacity : measure_capacity(who, length);
    const seconds warm_up = warm_up_for(load, length);
    const seconds span = 4 * length;
    std::vector<clock::duration> due;
    add_arrivals(due, load * capacity, 0s, warm_up);
    add_arrivals(due, load * capacity, warm_up, span);
    scenario setup{{caller{std::move(due), call_timeout}}};
    who.run(setup);

    std::vector<double> latencies;
    for (const auto& call : setup.callers().front().successes()) {
        if (call.ended >= warm_up && call.ended < warm_up + span) {
            latencies.push_back(in_nanoseconds(call.ended - call.due));
        }
    }
    std::ranges::sort(latencies);
    return std::vector{100 * static_cast<double>(latencies.size()) / span.count() / capacity,
                       latencies.empty() ? std::numeric_limits<double>::infinity()
                                         : latencies[latencies.size() * 99 / 100]};
}

double polite_worst_wait(const entrant& who, seconds length)
{
    std::vector<clock::duration> polite;
    for (auto due = 0ms; due < 4 * length; due += 20ms) {
        polite.emplace_back(due);
    }
    scenario setup{{caller{std::move(polite), long_timeout},
                    caller{std::vector<clock::duration>(5000, 30ms), long_timeout}}};
    who.run(setup);
    check(std::ranges::all_of(setup.callers(), &caller::all_succeeded), "a call was refused");
    clock::duration worst{};
    for (const auto& call : setup.callers().front().successes()) {
        worst = std::max(worst, call.ended - call.due);
    }
    return in_nanoseconds(worst);
}

std::vector<entrant> each_method(const std::string& prefix, void (*run)(scenario&, method))
{
    const auto with = [&](const char* name, method form) {
        return entrant{.name = prefix + name, .run = [=](scenario& setup) { run(setup, form); }};
    };
    return {with(" at once", method::at_once), with(" by ticket", method::ticket),
            with(" on the pool", method::pool), with(" coroutine", method::coroutine)};
}

/// Adds the entrants to a case. Each of act's is to meet the `target`, if there is one.
benchmark_case with_entrants(benchmark_case subject, const std::vector<entrant>& ours,
                             const std::vector<entrant>& peers,
                             const std::function<figures(const entrant&, seconds)>& measure,
                             std::optional<double> target = {})
{
    const auto enter = [&](const entrant& who) {
        return contender{who.name, [=](seconds length) { return measure(who, length); }};
    };
    for (const auto& who : ours) {
        subject.act.push_back(enter(who));
        if (target) {
            subject.limit_targets.push_back({who.name, *target});
        }
    }
    for (const auto& who : peers) {
        subject.peers.push_back(enter(who));
    }
    subject.very_slow = true;
    subject.compared = false;
    return subject;
}

benchmark_case blank_case(std::string name, std::string description, unit of)
{
    return {std::move(name), std::move(description), of, {}, {}};
}

} // namespace
} // namespace bench::overload

bench::suite bench::make_suite()
{
    using namespace overload;
    const auto direct = each_method("act", act_directly);
    auto ours = direct;
#ifdef BENCH_HAS_NATS
    std::ranges::copy(each_method("act NATS", act_over_nats), std::back_inserter(ours));
#endif
    std::vector<entrant> peers;
#ifdef BENCH_HAS_GRPC
    peers.push_back({.name = "gRPC", .run = grpc_with_worker});
#endif
    peers.push_back({.name = "thread per call", .run = thread_per_call});

    suite all{.name = "overload", .cases = {}};
    all.cases.push_back(
        with_entrants(blank_case("capacity", "a burst of calls of 1 ms", unit::per_second), ours,
                      peers, measure_capacity));
    for (const double load : {0.5, 0.9, 1.1, 1.3, 2.0, 5.0, 10.0}) {
        auto subject = blank_case(fmt::format("load-{:g}x", load),
                                  fmt::format("{:g} times capacity, with 200 ms deadlines", load),
                                  unit::percent);
        subject.aspects = {"goodput", "p99"};
        subject.aspect_units = {unit::percent, unit::nanoseconds};
        all.cases.push_back(with_entrants(
            std::move(subject), ours, peers,
            [load](const entrant& who, seconds length) {
                return goodput_and_p99(who, load, length);
            },
            load > 1 ? std::optional{90.0} : std::nullopt));
    }
    // Over NATS a server has one connection, whoever calls.
    all.cases.push_back(with_entrants(
        blank_case("fairness", "a polite client's worst wait, beside 5,000 pipelined calls",
                   unit::nanoseconds),
        direct, peers, polite_worst_wait, in_nanoseconds(20ms)));
    return all;
}

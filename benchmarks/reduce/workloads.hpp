#pragma once

#include "harness/busy_work.hpp"
#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace bench::reduce {

struct object {
    std::uint32_t seed;
    /// What it costs, in steps of `busy_work`.
    std::uint32_t steps;
};

inline std::uint64_t score(object scored)
{
    return busy_work(scored.seed, scored.steps);
}

/// An accumulator that costs nothing.
struct sum {
    void add(object added) { total += score(added); }
    void merge(const sum& later) { total += later.total; }
    bool operator==(const sum&) const = default;

    std::uint64_t total = 0;
};

/// One that is costly to make and to merge.
struct histogram {
    static constexpr std::size_t bins = std::size_t{1} << 16;

    void add(object added) { ++counts[score(added) % bins]; }
    void merge(const histogram& later)
    {
        std::ranges::transform(counts, later.counts, counts.begin(), std::plus{});
    }
    bool operator==(const histogram&) const = default;

    std::vector<std::uint32_t> counts = std::vector<std::uint32_t>(bins);
};

template <class Accumulator>
[[gnu::noinline]] Accumulator on_one_thread(std::span<const object> objects)
{
    Accumulator all;
    for (const object each : objects) {
        all.add(each);
    }
    return all;
}

/// The objects of one case, and the result that every contender must get from them.
template <class Accumulator>
struct problem {
    /// Checks a result, and says whether to reduce again.
    [[nodiscard]] bool accept(const Accumulator& result, trial& run) const
    {
        check(result == expected, "a wrong result");
        return run.count(objects.size());
    }

    std::vector<object> objects;
    Accumulator expected = on_one_thread<Accumulator>(objects);
};

// Each reduces the objects, one run at a time and with default settings, until the trial ends.

template <class Accumulator>
void with_act(trial& run, const problem<Accumulator>& posed);

template <class Accumulator>
void with_tbb(trial& run, const problem<Accumulator>& posed);

} // namespace bench::reduce

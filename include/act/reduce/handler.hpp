#pragma once

// What a reduce does. The steps are called as const, from several threads at once.
//
// Any step may take the run's parameter as one more, last, argument: `const Parameter&`.

#include <string>

namespace act::reduce {

/// The filter that leaves nothing out.
struct every_object {
    constexpr bool operator()(const auto& /*object*/) const noexcept { return true; }
};

/// Turns objects into one `Result`.
template <class Make, class Evaluate, class Merge, class Filter = every_object>
struct handler {
    /// The same in the coordinator and its workers.
    std::string name;
    /// `Result()`: an empty accumulator, which changes nothing when it is merged.
    Make make;
    /// `void(Result&, const Object&)`. No other thread has this accumulator.
    Evaluate evaluate;
    /// `void(Result& earlier, Result&& later)`. It need not be commutative.
    Merge merge;
    /// `bool(const Object&)`: whether to evaluate it.
    Filter filter = {};
};

/// Visits objects, and has no result.
template <class Evaluate, class Filter = every_object>
struct for_each {
    std::string name;
    /// `void(Object&)`.
    Evaluate evaluate;
    /// `bool(const Object&)`: whether to evaluate it.
    Filter filter = {};
};

} // namespace act::reduce

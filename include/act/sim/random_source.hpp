#pragma once

#include <act/core/timeout.hpp>

#include <cstdint>
#include <iterator>
#include <random>
#include <ranges>

namespace act::sim {

/// Choices that follow from a seed. Unlike the standard distributions, these are the same with
/// every standard library.
///
/// Compilers evaluate a function's arguments in different orders, so draw once in a call.
class random_source {
public:
    explicit random_source(std::uint64_t seed) : engine_{seed} {}

    [[nodiscard]] std::uint64_t bits() noexcept { return engine_(); }

    /// From zero up to, but not including, `bound`. Throws `std::invalid_argument` if that is zero.
    [[nodiscard]] std::uint64_t below(std::uint64_t bound);

    /// True with the given probability.
    [[nodiscard]] bool chance(double probability) noexcept;

    /// Any length from `least` to `most`. Throws `std::invalid_argument` if there is none.
    [[nodiscard]] clock::duration between(timeout least, timeout most);

    template <std::ranges::random_access_range Choices>
    [[nodiscard]] decltype(auto) pick(Choices& choices)
    {
        const std::uint64_t index = below(std::ranges::size(choices));
        return std::ranges::begin(choices)[static_cast<std::ptrdiff_t>(index)];
    }

private:
    std::mt19937_64 engine_;
};

} // namespace act::sim

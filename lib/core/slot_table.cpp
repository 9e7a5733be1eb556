#include <act/core/detail/slot_table.hpp>

#include <stdexcept>

namespace act::detail {
namespace {

/// Newton's method modulo 2^64: each step doubles the bits that are right, from three.
constexpr std::uint64_t inverse_of(std::uint64_t odd) noexcept
{
    std::uint64_t inverse = odd;
    for (int step = 0; step < 5; ++step) {
        inverse *= 2 - (odd * inverse);
    }
    return inverse;
}

} // namespace

slot_table::slot_table(std::uint64_t key, std::uint64_t last_generation) noexcept
    : key_{key | 1U}, inverse_{inverse_of(key_)}, last_generation_{last_generation}
{
}

void slot_table::grow()
{
    const std::uint64_t first = chunks_.size() * chunk_size;
    // Generations start at one, so that no token is null.
    constexpr std::uint64_t first_generation = std::uint64_t{1} << slot_bits;
    if (first == first_generation) {
        throw std::length_error{"act: all 16,777,216 slots are in use"};
    }
    auto& slots = chunks_.emplace_back(std::make_unique<chunk>())->slots;
    for (std::size_t index = chunk_size; index-- > 0;) {
        slots[index].token = token::from_bits((first_generation + first + index) * key_);
        slots[index].next_in_stack = std::exchange(free_, &slots[index]);
    }
}

} // namespace act::detail

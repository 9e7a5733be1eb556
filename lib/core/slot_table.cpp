#include <act/core/detail/slot_table.hpp>

#include <algorithm>
#include <functional>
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

std::size_t slot_table::capacity() const noexcept
{
    std::size_t slots = 0;
    for (const chunk& part : chunks_) {
        slots += part.size();
    }
    return slots;
}

void slot_table::grow()
{
    if (freed_.empty() && chunks_.size() * chunk_size == std::size_t{1} << slot_bits) {
        throw std::length_error{"act: all 16 million slots are in use"};
    }
    // Generations start at one, so that no token is null.
    const freed_chunk place = freed_.empty()
                                  ? freed_chunk{.number = chunks_.size(), .next_generation = 1}
                                  : freed_.back();
    constexpr std::size_t small_chunks = 5;
    chunk added(chunk_size >> (small_chunks - std::min(place.number, small_chunks)));
    if (freed_.empty()) {
        chunks_.emplace_back();
    } else {
        freed_.pop_back();
    }
    chunk& slots = chunks_[place.number] = std::move(added);
    const std::uint64_t first = (place.next_generation << slot_bits) + (place.number * chunk_size);
    for (std::size_t index = slots.size(); index-- > 0;) {
        slots[index].token = token::from_bits((first + index) * key_);
        slots[index].next_in_stack = std::exchange(free_, &slots[index]);
    }
}

std::uint64_t slot_table::generation_of(const record& slot) const noexcept
{
    return (slot.token.bits() * inverse_) >> slot_bits;
}

void slot_table::release_spare_memory()
{
    constexpr std::size_t always_kept = 8;
    // An idle slot has the token that it will issue next, unless it has retired.
    const auto is_free = [this](const record& slot) {
        return slot.phase == phase::idle && generation_of(slot) != last_generation_;
    };
    freed_.reserve(chunks_.size());
    const std::size_t freed_before = freed_.size();
    for (std::size_t number = always_kept; number < chunks_.size(); ++number) {
        chunk& part = chunks_[number];
        if (part.empty() || !std::ranges::all_of(part, is_free)) {
            continue;
        }
        std::uint64_t highest = 0;
        for (const record& slot : part) {
            highest = std::max(highest, generation_of(slot));
        }
        freed_.push_back({.number = number, .next_generation = highest});
        part = chunk{};
    }
    if (freed_.size() == freed_before) {
        return;
    }
    // The lowest slots are used first, so that the others can be freed the next time.
    std::ranges::sort(freed_, std::greater{}, &freed_chunk::number);
    free_ = nullptr;
    for (std::size_t number = chunks_.size(); number-- > 0;) {
        for (record& slot : chunks_[number]) {
            if (is_free(slot)) {
                slot.next_in_stack = std::exchange(free_, &slot);
            }
        }
    }
}

} // namespace act::detail

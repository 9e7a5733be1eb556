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

slot_table::~slot_table()
{
    for (const chunk* const part : chunks_) {
        if (part != stand_in_.get()) {
            delete part;
        }
    }
}

void slot_table::grow()
{
    if (freed_.empty() && chunks_.size() * chunk_size == std::size_t{1} << slot_bits) {
        throw std::length_error{"act: all 16,777,216 slots are in use"};
    }
    auto added = std::make_unique<chunk>();
    // Generations start at one, so that no token is null.
    freed_chunk place{.number = chunks_.size(), .next_generation = 1};
    if (freed_.empty()) {
        chunks_.push_back(nullptr);
    } else {
        place = freed_.back();
        freed_.pop_back();
    }
    chunks_[place.number] = added.release();
    auto& slots = chunks_[place.number]->slots;
    const std::uint64_t first = (place.next_generation << slot_bits) + (place.number * chunk_size);
    for (std::size_t index = chunk_size; index-- > 0;) {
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
    constexpr std::size_t always_kept = 4;
    // An idle slot has the token that it will issue next, unless it has retired.
    const auto is_free = [this](const record& slot) {
        return slot.phase == phase::idle && generation_of(slot) != last_generation_;
    };
    freed_.reserve(chunks_.size());
    const std::size_t freed_before = freed_.size();
    for (std::size_t number = always_kept; number < chunks_.size(); ++number) {
        chunk*& part = chunks_[number];
        if (part == stand_in_.get() || !std::ranges::all_of(part->slots, is_free)) {
            continue;
        }
        std::uint64_t highest = 0;
        for (const record& slot : part->slots) {
            highest = std::max(highest, generation_of(slot));
        }
        freed_.push_back({.number = number, .next_generation = highest});
        std::unique_ptr<chunk> unused{part};
        if (!stand_in_) {
            stand_in_ = std::move(unused);
        }
        part = stand_in_.get();
    }
    if (freed_.size() == freed_before) {
        return;
    }
    // The lowest slots are used first, so that the others can be freed the next time.
    std::ranges::sort(freed_, std::greater{}, &freed_chunk::number);
    free_ = nullptr;
    for (std::size_t number = chunks_.size(); number-- > 0;) {
        if (chunks_[number] == stand_in_.get()) {
            continue;
        }
        for (record& slot : chunks_[number]->slots) {
            if (is_free(slot)) {
                slot.next_in_stack = std::exchange(free_, &slot);
            }
        }
    }
}

} // namespace act::detail

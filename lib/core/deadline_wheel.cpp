#include "core/deadline_wheel.hpp"

#include <algorithm>
#include <bit>

namespace act::detail {

std::uint64_t deadline_wheel::tick_of(const task& timed) noexcept
{
    // Rounded up, so that nothing is early.
    const auto since_epoch =
        static_cast<std::uint64_t>(std::max<clock::rep>(timed.deadline.count(), 0));
    return (since_epoch + (1U << tick_bits) - 1) >> tick_bits;
}

task_list& deadline_wheel::place_for(const task& timed) noexcept
{
    const std::uint64_t tick = tick_of(timed);
    if (tick <= current_tick_) {
        return unsorted_;
    }
    // The level is the highest digit in which the tick differs from the present.
    const auto bit = static_cast<std::size_t>(std::bit_width(tick ^ current_tick_) - 1);
    const std::size_t level = std::min(bit / level_bits, fine_levels);
    const std::size_t slot =
        level < fine_levels ? (tick >> (level * level_bits)) % slots_per_level : bit - fine_bits;
    occupied_[level] |= std::uint64_t{1} << slot;
    is_known_empty_ = false;
    return buckets_[(level * slots_per_level) + slot];
}

std::uint64_t deadline_wheel::first_tick_of(std::size_t level, std::size_t slot) const noexcept
{
    if (level == fine_levels) {
        return ((current_tick_ >> (fine_bits + slot)) | 1U) << (fine_bits + slot);
    }
    const std::size_t shift = level * level_bits;
    return (((current_tick_ >> shift) & ~(slots_per_level - 1)) | slot) << shift;
}

std::optional<deadline_wheel::bucket> deadline_wheel::earliest_bucket() noexcept
{
    if (is_known_empty_) {
        return std::nullopt;
    }
    for (std::size_t level = 0; level <= fine_levels; ++level) {
        for (std::uint64_t& bits = occupied_[level]; bits != 0; bits &= bits - 1) {
            const auto slot = static_cast<std::size_t>(std::countr_zero(bits));
            if (task_list& tasks = buckets_[(level * slots_per_level) + slot]; !tasks.empty()) {
                return bucket{&tasks, first_tick_of(level, slot)};
            }
        }
    }
    is_known_empty_ = true;
    return std::nullopt;
}

void deadline_wheel::advance(time_point now, task_list& due) noexcept
{
    const auto now_tick = static_cast<std::uint64_t>(now.time_since_epoch().count()) >> tick_bits;
    for (int budget = 16'384; budget > 0; --budget) {
        if (unsorted_.empty()) {
            const auto next = earliest_bucket();
            if (!next || next->first_tick > now_tick) {
                current_tick_ = std::max(current_tick_, now_tick);
                return;
            }
            current_tick_ = next->first_tick;
            unsorted_.append(*next->tasks);
        }
        task& timed = unsorted_.pop_front();
        if (tick_of(timed) <= current_tick_) {
            due.push_back(timed);
        } else {
            insert(timed);
        }
    }
}

std::optional<time_point> deadline_wheel::next_advance() noexcept
{
    std::uint64_t tick = current_tick_;
    if (unsorted_.empty()) {
        const auto next = earliest_bucket();
        if (!next) {
            return std::nullopt;
        }
        tick = next->first_tick;
    }
    constexpr auto latest = static_cast<std::uint64_t>(clock::duration::max().count());
    return time_point{
        clock::duration{static_cast<clock::rep>(std::min(tick << tick_bits, latest))}};
}

void deadline_wheel::clear() noexcept
{
    unsorted_.clear();
    while (const auto next = earliest_bucket()) {
        next->tasks->clear();
    }
}

} // namespace act::detail

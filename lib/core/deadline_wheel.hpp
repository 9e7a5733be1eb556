#pragma once

#include <act/core/detail/task.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace act::detail {

/// A hierarchical timing wheel that spans the clock's whole range in ticks of 66 microseconds.
/// Inserting is O(1). To remove a task, unlink it.
class deadline_wheel {
public:
    void insert(task& timed) noexcept { place_for(timed).push_back(timed); }

    /// Takes all of `alike`, which is not empty, and whose tasks have one deadline.
    void insert_all(task_list& alike) noexcept { place_for(alike.front()).append(alike); }

    /// Moves tasks whose deadline is at or before `now` to `due`, earliest tick first. It does a
    /// bounded amount of work; if some is left, `next_advance()` is not after `now`.
    void advance(time_point now, task_list& due) noexcept;

    /// When to advance next: at most a tick after the earliest deadline. Empty if nothing waits.
    [[nodiscard]] std::optional<time_point> next_advance() noexcept;

    void clear() noexcept;

private:
    static constexpr int tick_bits = 16;
    static constexpr int level_bits = 6;
    static constexpr std::size_t slots_per_level = 1U << level_bits;
    /// These span 18 minutes. Above them is a last level with one bucket for each bit of a tick,
    /// which halves the wheel's size and moves a far deadline a few more times.
    static constexpr std::size_t fine_levels = 4;
    static constexpr std::size_t fine_bits = fine_levels * level_bits;
    static constexpr std::size_t far_slots = 64 - tick_bits - fine_bits;

    struct bucket {
        task_list* tasks;
        std::uint64_t first_tick;
    };

    [[nodiscard]] static std::uint64_t tick_of(const task& timed) noexcept;
    [[nodiscard]] std::uint64_t first_tick_of(std::size_t level, std::size_t slot) const noexcept;
    [[nodiscard]] task_list& place_for(const task& timed) noexcept;
    [[nodiscard]] std::optional<bucket> earliest_bucket() noexcept;

    std::uint64_t current_tick_ = 0;
    /// Spares each turn of a loop with no deadlines a search of the levels.
    bool is_known_empty_ = true;
    /// A bit may stay set for a bucket that unlinking has emptied.
    std::array<std::uint64_t, fine_levels + 1> occupied_{};
    /// Tasks whose bucket has come up, on their way to a finer one or to `due`.
    task_list unsorted_;
    std::array<task_list, (fine_levels * slots_per_level) + far_slots> buckets_;
};

} // namespace act::detail

#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/timeout.hpp>

namespace act::detail {

/// Decides when a connection's buffers may grow, when they are given back, and when a peer that
/// only holds them must go.
class memory_watch {
public:
    static constexpr std::chrono::milliseconds period{250};

    enum class advice : std::uint8_t { keep, trim, drop };

    /// With no budget, buffers may always grow, and no peer is dropped.
    memory_watch(std::shared_ptr<memory_budget> budget, std::size_t max_message) noexcept
        : budget_{std::move(budget)}, max_message_{max_message}
    {
    }

    memory_watch(const memory_watch&) = delete;
    memory_watch& operator=(const memory_watch&) = delete;
    ~memory_watch() { end_overdraft(); }

    void moved(std::size_t bytes) noexcept { moved_ += bytes; }

    /// Whether an input buffer of that size may double, for the rest of one message. `held` is all
    /// that the connection holds.
    [[nodiscard]] bool allows_doubling(std::size_t input, std::size_t held) noexcept;
    void end_overdraft() noexcept;
    /// Whether the last doubling was refused.
    [[nodiscard]] bool is_blocked() const noexcept { return blocked_ != 0; }

    /// Whether spare capacity should go back at once.
    [[nodiscard]] bool is_short(std::size_t held) const noexcept
    {
        return budget_ && !budget_->allows(held);
    }

    /// Once a period, for as long as the connection holds large buffers.
    [[nodiscard]] advice check(bool waits_for_peer) noexcept;

private:
    /// In one period. A peer cannot keep its memory by sending a trickle.
    static constexpr std::size_t least_progress = 16 << 10;

    void set_blocked(std::size_t bytes) noexcept;

    std::shared_ptr<memory_budget> budget_;
    std::size_t max_message_;
    bool has_overdraft_ = false;
    std::size_t blocked_ = 0;
    std::size_t moved_ = 0;
    int stalled_periods_ = 0;
};

} // namespace act::detail

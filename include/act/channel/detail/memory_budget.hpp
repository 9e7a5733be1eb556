#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace act::detail {

/// The bytes that a server may hold for all of its peers. Its threads share it.
///
/// A peer may grow only while it holds less than is still free, as in a switch's shared buffer. So
/// one peer gets at most half, any number of them leave some over, and those that hold the most are
/// the first to wait.
class memory_budget {
public:
    /// It takes no more than half of a cap that the system has set on this process.
    explicit memory_budget(std::size_t limit);

    /// Makes this one thread's part of `other`. Nothing may be charged to it yet.
    void share_with(const memory_budget& other) noexcept { all_ = other.all_; }

    [[nodiscard]] std::size_t limit() const noexcept { return limit_; }
    [[nodiscard]] std::size_t used() const noexcept { return all_->used; }
    [[nodiscard]] std::size_t used_here() const noexcept { return used_here_; }

    /// Whether a peer may hold `bytes` of one kind, such as calls that wait.
    [[nodiscard]] bool allows(std::size_t bytes) const noexcept
    {
        return bytes <= always_allowed || bytes < share();
    }

    /// How many that is, beyond those that are always allowed.
    [[nodiscard]] std::size_t share() const noexcept;

    [[nodiscard]] bool is_tight() const noexcept { return used() >= limit_ / 2; }
    /// Whether only what is kept for small peers and for overdrafts is left.
    [[nodiscard]] bool is_exhausted() const noexcept { return used() >= shared_part(); }
    [[nodiscard]] bool is_exceeded() const noexcept { return used() >= limit_; }
    /// Whether even the first results of each peer, which may pass the limit, have taken too much.
    [[nodiscard]] bool is_overrun() const noexcept { return is_exceeded_by(limit_ / 32); }

    [[nodiscard]] bool is_exceeded_by(std::size_t bytes) const noexcept
    {
        const std::size_t taken = used();
        return taken >= limit_ && taken - limit_ >= bytes;
    }

    /// Whether a buffer that holds `bytes` may take more, beyond its peer's share. They are held
    /// twice while it grows, which may pass the limit by an eighth.
    [[nodiscard]] bool allows_growth_of(std::size_t bytes) const noexcept
    {
        const std::size_t taken = used();
        return taken < limit_ && bytes - std::min(bytes, limit_ / 8) < limit_ - taken;
    }

    /// Lets a peer finish one message of up to `size` bytes beyond its share. Otherwise messages
    /// that are all half received could fill the budget, and none would ever end.
    [[nodiscard]] bool take_overdraft(std::size_t size) noexcept;
    /// Counts the buffers of the peers that wait for one.
    void count_blocked(std::size_t before, std::size_t after) noexcept
    {
        all_->blocked += after - before;
    }
    void return_overdraft(std::size_t size) noexcept { all_->overdrawn -= size; }

    /// Whether enough has been in use to make `return_freed_memory` worth a call.
    [[nodiscard]] bool has_been_large() const noexcept { return all_->peak > worth_returning; }
    [[nodiscard]] bool has_shrunk() const noexcept
    {
        return all_->peak > (2 * used()) + worth_returning;
    }
    /// Has the allocator give what is free back to the system.
    void return_freed_memory() noexcept;

    /// Small calls are served whatever others hold.
    static constexpr std::size_t always_allowed = 8 << 10;

private:
    friend class memory_charge;

    struct totals {
        std::atomic<std::size_t> used = 0;
        std::atomic<std::size_t> overdrawn = 0;
        std::atomic<std::size_t> blocked = 0;
        /// Since memory was last returned.
        std::atomic<std::size_t> peak = 0;
    };

    static constexpr std::size_t worth_returning = 4 << 20;

    [[nodiscard]] std::size_t shared_part() const noexcept { return limit_ - (limit_ / 4); }
    void replace(std::size_t before, std::size_t after) noexcept;

    std::size_t limit_;
    std::shared_ptr<totals> all_ = std::make_shared<totals>();
    std::atomic<std::size_t> used_here_ = 0;
};

/// Some bytes that count against a budget, until this is destroyed. One thread uses it at a time.
class memory_charge {
public:
    /// With no budget, it only counts.
    explicit memory_charge(std::shared_ptr<memory_budget> against = {}) noexcept
        : budget_{std::move(against)}
    {
    }

    memory_charge(const memory_charge&) = delete;
    memory_charge& operator=(const memory_charge&) = delete;
    ~memory_charge();

    [[nodiscard]] const std::shared_ptr<memory_budget>& budget() const noexcept { return budget_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    /// Whether the budget allows this charge to grow by `bytes`.
    [[nodiscard]] bool has_room(std::size_t bytes = 0) const noexcept
    {
        return !budget_ || budget_->allows(size_ + bytes);
    }

    void add(std::size_t bytes) noexcept { resize(size_ + bytes); }
    void remove(std::size_t bytes) noexcept { resize(size_ - bytes); }

    void resize(std::size_t bytes) noexcept
    {
        size_ = bytes;
        if (bytes - step_start_ >= step_) [[unlikely]] { // A size below the step wraps round.
            report();
        }
    }

private:
    /// The budget is told in steps, which grow with the charge, so that few calls need an atomic
    /// operation.
    static constexpr std::size_t smallest_step = 4 << 10;

    void report() noexcept;

    std::shared_ptr<memory_budget> budget_;
    std::size_t size_ = 0;
    std::size_t reported_ = 0;
    std::size_t step_start_ = 0;
    std::size_t step_ = smallest_step;
};

} // namespace act::detail

#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/detail/observation.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <deque>
#include <optional>

namespace act::rpc::detail {

/// One peer's calls that have been read but not started, oldest first.
class waiting_calls {
public:
    struct call {
        method* target;
        owned_request request;
        time_point arrived;
        act::detail::trace_context trace_parent;
    };

    explicit waiting_calls(std::shared_ptr<act::detail::memory_budget> budget) noexcept
        : bytes_{std::move(budget)}
    {
    }

    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] bool has_notification() const noexcept { return notifications_ != 0; }
    /// The loop's time that they are expected to take.
    [[nodiscard]] clock::duration cost() const noexcept { return cost_; }
    [[nodiscard]] const act::detail::memory_charge& bytes() const noexcept { return bytes_; }

    void push(call added);
    [[nodiscard]] call& front() noexcept { return *entries_->front().waiting; }
    [[nodiscard]] call pop() { return take(entries_->front()); }
    /// Finds a call only if the peer counts its ids upwards, as those that can cancel do.
    [[nodiscard]] std::optional<call> withdraw(std::uint64_t id);
    void clear() noexcept;

private:
    struct entry {
        /// A notification has that of the request before it.
        std::uint64_t id;
        clock::duration cost;
        /// Empty once it is withdrawn.
        std::optional<call> waiting;
    };

    [[nodiscard]] static std::size_t size_of(const request& kept) noexcept;
    [[nodiscard]] call take(entry& from);

    /// Even an empty deque holds memory, and most peers never wait.
    std::optional<std::deque<entry>> entries_;
    std::size_t size_ = 0;
    std::size_t notifications_ = 0;
    std::uint64_t last_id_ = 0;
    clock::duration cost_{};
    act::detail::memory_charge bytes_;
};

} // namespace act::rpc::detail

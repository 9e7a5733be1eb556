#pragma once

#include <act/core/detail/list.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/core/token.hpp>

namespace act::detail {

/// The `parent_scope`s that are in force on one loop.
///
/// One in a coroutine's frame lives on while other code runs, and nothing tells it so. It is taken
/// off the stack at each sign that its coroutine has been suspended.
class scope_stack {
public:
    struct entry : list_node<entry> {
        token parent;
        /// It is not on the thread's stack.
        bool may_be_suspended = false;
        /// If set, false once the handler that made the scope has returned.
        unique_function<bool()> handler_is_running;
    };

    [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
    void push(entry& innermost) noexcept { entries_.push_front(innermost); }
    void clear() noexcept { entries_.clear(); }
    void take_from(scope_stack& other) noexcept { entries_.append(other.entries_); }

    [[nodiscard]] bool is_in_force() noexcept
    {
        while (!empty() && entries_.front().handler_is_running &&
               !entries_.front().handler_is_running()) {
            entries_.pop_front();
        }
        return !empty();
    }

    /// The null token if no scope is in force.
    [[nodiscard]] token parent() noexcept
    {
        return is_in_force() ? entries_.front().parent : token{};
    }

    /// The coroutine that was running has been suspended.
    void on_suspension() noexcept
    {
        while (!empty() && entries_.front().may_be_suspended) [[unlikely]] {
            entries_.pop_front();
        }
    }

private:
    list<entry> entries_;
};

} // namespace act::detail

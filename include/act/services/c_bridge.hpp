#pragma once

#include <act/core/ticket.hpp>
#include <act/services/detail/cookie_mint.hpp>

#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>
#include <variant>

namespace act {

/// Carries tickets through a C library that takes a `void*` and hands it back on any thread.
///
/// The pointer is only ever looked up, so a stale, repeated or made-up one does no harm. `State` is
/// whatever else the library's callback needs, such as its control block.
///
/// A bridge belongs to no proactor: it serves any number and may outlive them. It must outlive the
/// library's last callback, which a variable with static storage does.
template <class T, class State = std::monostate>
class c_bridge {
public:
    struct loan {
        act::ticket<T> ticket;
        State state;
    };

    /// Loop only, in the turn that started the operation. Gives the pointer for the library.
    ///
    /// The ticket is held: after a cancel or a timeout, the handler and the buffer that it keeps
    /// alive still wait for the library. To pass a cancel on, call `on_cancel` before this.
    [[nodiscard]] void* lend(ticket<T> work, State state = {})
    {
        work.hold();
        const std::scoped_lock held{mutex_};
        void* const cookie = mint_.next();
        loans_.emplace(cookie, loan{std::move(work), std::move(state)});
        return cookie;
    }

    /// Any thread. Takes back what was lent, or gives nothing and counts a refusal.
    [[nodiscard]] std::optional<loan> reclaim(void* cookie)
    {
        const std::scoped_lock held{mutex_};
        auto found = loans_.extract(cookie);
        if (!found) {
            ++refused_;
            return std::nullopt;
        }
        return std::move(found.mapped());
    }

    /// Any thread. Reclaims a ticket and completes it. False if `cookie` is refused.
    template <class... Value>
    bool complete(void* cookie, Value&&... value)
    {
        std::optional<loan> back = reclaim(cookie);
        if (back) {
            std::move(back->ticket).complete(std::forward<Value>(value)...);
        }
        return back.has_value();
    }

    /// Any thread. Reclaims a ticket and fails it. False if `cookie` is refused.
    bool fail(void* cookie, act::error error)
    {
        std::optional<loan> back = reclaim(cookie);
        if (back) {
            std::move(back->ticket).fail(error);
        }
        return back.has_value();
    }

    /// Any thread. How many pointers have been refused.
    [[nodiscard]] std::uint64_t refused() const
    {
        const std::scoped_lock held{mutex_};
        return refused_;
    }

private:
    mutable std::mutex mutex_;
    detail::cookie_mint mint_;
    std::pmr::unsynchronized_pool_resource memory_;
    std::pmr::unordered_map<void*, loan> loans_{&memory_};
    std::uint64_t refused_ = 0;
};

} // namespace act

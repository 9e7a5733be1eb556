#pragma once

#include <act/core/ticket.hpp>
#include <act/services/detail/loan_table.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace act {

/// Carries tickets through a C library that takes a `void*` and hands it back on any thread.
///
/// The pointer is only ever looked up, so a stale, repeated or made-up one does no harm. `State` is
/// whatever else the library's callback needs, such as its control block.
///
/// A bridge belongs to no proactor, and holds nothing: it is only a name for its loans. A loan
/// lasts until its pointer comes back, whatever is destroyed first.
template <class T, class State = std::monostate>
class c_bridge {
public:
    struct loan {
        act::ticket<T> ticket;
        State state;
    };

    c_bridge() { detail::loan_table::forget_bridge(this); }
    c_bridge(const c_bridge&) = delete;
    c_bridge& operator=(const c_bridge&) = delete;
    ~c_bridge() = default;

    /// Loop only, in the turn that started the operation. Gives the pointer for the library.
    ///
    /// The ticket is held: after a cancel or a timeout, the handler and the buffer that it keeps
    /// alive still wait for the library. To pass a cancel on, call `on_cancel` before this.
    [[nodiscard]] void* lend(ticket<T> work, [[maybe_unused]] State state = {})
    {
        std::shared_ptr<void> kept;
        if constexpr (has_state) {
            kept = std::make_shared<State>(std::move(state));
        }
        work.hold();
        return detail::loan_table::add({this, &typeid(c_bridge), std::move(work), std::move(kept)});
    }

    /// Any thread. Takes back what was lent, or gives nothing and counts a refusal.
    [[nodiscard]] std::optional<loan> reclaim(void* cookie) { return take(cookie, this); }

    /// The same for a callback that has no bridge at hand: it takes a loan of any bridge of this
    /// type.
    [[nodiscard]] static std::optional<loan> reclaim_any(void* cookie)
    {
        return take(cookie, nullptr);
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
    [[nodiscard]] std::uint64_t refused() const { return detail::loan_table::refusals(this); }

private:
    static constexpr bool has_state = !std::is_same_v<State, std::monostate>;

    static std::optional<loan> take(void* cookie, const void* bridge)
    {
        auto back = detail::loan_table::take(cookie, bridge, typeid(c_bridge));
        if (!back) {
            return std::nullopt;
        }
        auto work = ticket<T>::restore(std::move(back->ticket));
        if constexpr (has_state) {
            return loan{std::move(work), std::move(*static_cast<State*>(back->state.get()))};
        } else {
            return loan{std::move(work), {}};
        }
    }
};

} // namespace act

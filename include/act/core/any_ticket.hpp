#pragma once

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/core/detail/prefetch.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace act {

/// A ticket without its result type: it can do all but give a value.
///
/// A ticket may be completed, failed, released, dropped or asked `stopped()` on any thread, even
/// after its proactor is gone. Members marked "loop only" belong to the proactor's thread or
/// strand. On an empty ticket, every member does nothing.
class any_ticket {
public:
    any_ticket() noexcept = default;

    any_ticket(any_ticket&& other) noexcept
        : owner_{std::exchange(other.owner_, nullptr)}, address_{other.address_}
    {
    }

    any_ticket& operator=(any_ticket&& other) noexcept
    {
        any_ticket replaced{std::move(other)};
        std::swap(owner_, replaced.owner_);
        std::swap(address_, replaced.address_);
        return *this;
    }

    /// Ends the operation as `errc::abandoned`, unless it has ended.
    ~any_ticket()
    {
        if (owner_ != nullptr) {
            drop();
        }
    }

    explicit operator bool() const noexcept { return owner_ != nullptr; }

    [[nodiscard]] act::token token() const noexcept
    {
        if (owner_ == nullptr) {
            return {};
        }
        return by_pointer() ? act::token::from_bits(address_ & ~detail::address_flags)
                            : record().token;
    }

    void fail(const act::error& error) && noexcept;

    /// \cond
    template <class Ticket = any_ticket>
    void fail(const act::error& /*error*/) const&
    {
        detail::refuse_unmoved_ticket<Ticket>();
    }
    /// \endcond

    /// Gives up the ticket but not the operation, for a service that carries only bare bits. Finish
    /// it with `loop.complete(token, value)`. Pointer bits are never followed, so a pointer
    /// operation ends as `errc::unsupported`, and gives the null token.
    [[nodiscard]] act::token release() && noexcept;

    /// Why the operation was ended early, or success while its result is still wanted.
    [[nodiscard]] act::error stop_reason() const noexcept;
    [[nodiscard]] bool stopped() const noexcept { return stop_kind() != errc{}; }

    /// Sets `event::annotation`. The token itself never changes. Any thread.
    void annotate(std::uint32_t annotation) noexcept;

    /// Loop only. Calls `hook()` or `hook(reason)` once, on the loop, if the operation is
    /// cancelled, times out or is shut down before the ticket is back; at once if it already was.
    /// The hook must not throw. It replaces any earlier one.
    template <class Hook>
        requires std::invocable<Hook&> || std::invocable<Hook&, act::error>
    void on_cancel(Hook hook)
    {
        if (is_attached()) {
            owner_->set_hook(record(), owner_->pool().make<hook_holder<Hook>>(std::move(hook)));
        }
    }

    /// Loop only. Removes the hook. It otherwise goes wherever the ticket is moved, until this
    /// library's services, `on_behalf_of` or `relay` take the ticket over.
    void on_cancel(std::nullptr_t) noexcept;

    /// Loop only. Says that the service holds the caller's memory or consumes input. The handler
    /// then waits for the ticket even after a cancel, and work that was done is reported as done.
    /// Call it in the turn that started the operation.
    void hold() noexcept;

    /// Loop only. Says that nothing is lost if the result is, as with a timer. A cancel then wins
    /// until the moment the handler runs, and a handler that runs once may take just one item.
    void make_revocable() noexcept;

    /// Loop only. The time to the deadline, own or inherited; not set if there is none.
    [[nodiscard]] timeout time_left() const noexcept
    {
        return is_attached() ? owner_->deadlines().time_left(record()) : timeout{};
    }

    /// Loop only. Gives the operation a deadline if neither its initiator nor its parent did.
    void default_timeout(timeout length) noexcept
    {
        if (is_attached() && !record().flags.timed) {
            set_timeout(*owner_, record(), length);
        }
    }

    /// Loop only. Tells an inspector what the operation is for, unless it has a label: `literal`,
    /// and then a copy of up to 63 bytes of `text`. Without an inspector it does nothing.
    void default_label(label literal, std::string_view text = {}) noexcept
    {
        if (detail::observation* const seen = observed(); seen != nullptr && !seen->name.literal())
            [[unlikely]] {
            seen->name.assign(literal, text);
        }
    }

    /// For the library's own layers. Null unless the operation started under an inspector.
    [[nodiscard]] detail::observation* observed() const noexcept
    {
        return is_attached() ? record().observed() : nullptr;
    }

    /// For the library's own layers, on the loop: the handler will never run, as its group or its
    /// proactor is gone.
    [[nodiscard]] bool is_muted() const noexcept
    {
        return owner_ != nullptr && (owner_->is_closed() || record().flags.muted);
    }

    /// For the library's own layers, on the loop: equal for all that is done for one peer of a
    /// server, and null for other work.
    [[nodiscard]] const void* served_peer() const noexcept
    {
        const detail::side_record* const links = is_attached() ? record().side_record : nullptr;
        return links != nullptr ? links->peer : nullptr;
    }

    /// For the library's own layers, on the loop: what this operation or an ancestor was given with
    /// `set_context`. Null if nothing was.
    [[nodiscard]] const std::shared_ptr<const void>* context() const noexcept
    {
        const detail::side_record* const links = is_attached() ? record().side_record : nullptr;
        return links != nullptr && links->context ? &links->context : nullptr;
    }

    void set_context(std::shared_ptr<const void> context)
    {
        if (is_attached()) {
            owner_->side_record_of(record()).context = std::move(context);
        }
    }

    /// For the library's own layers, on the loop: the group that this operation is in, if any.
    [[nodiscard]] group_ref group() const noexcept
    {
        const detail::side_record* const links = is_attached() ? record().side_record : nullptr;
        return links != nullptr ? links->group : nullptr;
    }

    /// For the library's own layers, on the loop, right after the start: makes this operation a
    /// child of its parent's parent, if there is one. It keeps what it has inherited.
    void move_to_grandparent() noexcept;

    /// For the library's own layers, on the loop: this ticket will soon be completed, and
    /// `later` after it.
    [[gnu::always_inline]] void prefetch(const any_ticket& later) const noexcept
    {
        if (later) {
            detail::prefetch_record(later.address_);
        }
        if (is_attached()) {
            detail::prefetch_parts(record());
        }
    }

protected:
    any_ticket(detail::dispatcher& owner, std::uintptr_t address) noexcept
        : owner_{&owner}, address_{address}
    {
    }

    [[nodiscard]] detail::dispatcher& owner() const noexcept { return *owner_; }

    [[nodiscard, gnu::always_inline]] detail::record& record() const noexcept
    {
        return by_pointer() && !owner_->orphans().empty() ? record_or_placeholder() : own_record();
    }

    /// Stops the program unless the operation's result has this `type_identity`.
    void require_type(const void* type) const noexcept
    {
        if (owner_ != nullptr && (by_pointer() || own_record().typed().type != type)) [[unlikely]] {
            require_type_slowly(type);
        }
    }

    [[nodiscard]] bool is_attached() const noexcept
    {
        return owner_ != nullptr && !owner_->is_closed();
    }

    /// Lets `write` put the answer in the record, and hands the record back.
    template <class Write>
    [[gnu::always_inline]] void give_back(Write write)
    {
        if (owner_ == nullptr) {
            return;
        }
        if (owner_->in_turn() && owner_->orphans().empty()) [[likely]] {
            detail::record& answered = own_record();
            detail::prefetch_if_set(answered.side_record); // Its delivery follows in this turn.
            write(answered);
            std::exchange(owner_, nullptr)->take_ticket(answered);
        } else if (!by_pointer()) {
            detail::record& answered = own_record();
            write(answered);
            detail::dispatcher* const owner = std::exchange(owner_, nullptr);
            if (!owner->inbox().try_join_batch(answered)) {
                owner->post_slot(answered);
            }
        } else {
            give_back_under_lock(write);
        }
    }

    /// Calls `use(record, lock)` unless the proactor is gone. The lock is empty inside a turn.
    template <class Use>
    void with_record(Use use) const
    {
        if (owner_ == nullptr) {
            return;
        }
        const auto held = owner_->in_turn() ? detail::inbox::lock{} : owner_->inbox().acquire();
        if (!held || !owner_->inbox().is_closed(held)) {
            use(record(), held);
        }
    }

private:
    friend class issuer;

    template <class Hook>
    struct hook_holder final : detail::cancel_hook {
        explicit hook_holder(Hook&& held) : hook(std::move(held)) {}

        void call([[maybe_unused]] act::error reason) noexcept override
        {
            if constexpr (std::invocable<Hook&>) {
                hook();
            } else {
                hook(reason);
            }
        }

        void destroy(detail::block_pool& pool) noexcept override { pool.destroy(this); }

        Hook hook;
    };

    /// This bit is in the ticket, since a caller's record may be destroyed once its proactor is.
    [[nodiscard]] bool by_pointer() const noexcept { return (address_ & detail::pointer_bit) != 0; }

    [[nodiscard]] detail::record& own_record() const noexcept
    {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the flags keep a ticket at two words.
        return *reinterpret_cast<detail::record*>(address_ & ~detail::address_flags);
    }

    [[nodiscard, gnu::cold, gnu::pure]] detail::record& record_or_placeholder() const noexcept;

    [[nodiscard]] errc stop_kind() const noexcept
    {
        return owner_ != nullptr && owner_->in_turn() ? record().stop_reason()
                                                      : stop_kind_outside();
    }

    template <class Write>
    [[gnu::noinline]] void give_back_under_lock(Write write)
    {
        auto held = owner_->inbox().acquire();
        detail::record* const target = owner_->inbox().is_closed(held) ? nullptr : &record();
        if (target != nullptr) {
            write(*target);
        }
        std::exchange(owner_, nullptr)->post_ticket(target, std::move(held));
    }

    [[nodiscard]] errc stop_kind_outside() const noexcept;
    void require_type_slowly(const void* type) const noexcept;
    static void set_timeout(detail::dispatcher& loop, detail::record& of, timeout length) noexcept;
    void drop() noexcept;

    detail::dispatcher* owner_ = nullptr;
    std::uintptr_t address_ = 0;
};

} // namespace act

#include <act/core/ticket.hpp>

#include "core/cancellation.hpp"

namespace act {

void any_ticket::fail(const act::error& error) && noexcept
{
    give_back([&](detail::record& to) {
        // A zero error would look like success, with a result that nobody gave.
        to.set_error(error ? error : act::error{errc::failed});
        to.answer = detail::answer::error;
    });
}

void any_ticket::move_to_grandparent() noexcept
{
    detail::side_record* const links = is_attached() ? record().side_record : nullptr;
    if (links != nullptr && links->parent != nullptr && links->parent->parent != nullptr) {
        links->parent = links->parent->parent;
        links->parent->children.push_back(*links);
    }
}

void any_ticket::drop() noexcept
{
    give_back([](detail::record& to) { to.answer = detail::answer::dropped; });
}

token any_ticket::release() && noexcept
{
    if (by_pointer()) {
        std::move(*this).fail(errc::unsupported);
        return {};
    }
    const act::token bare = token();
    give_back([](detail::record& to) { to.answer = detail::answer::released; });
    return bare;
}

act::error any_ticket::stop_reason() const noexcept
{
    const errc kind = stop_kind();
    return kind != errc{} ? kind : act::error{};
}

errc any_ticket::stop_kind_outside() const noexcept
{
    if (owner_ != nullptr && !by_pointer()) {
        const errc kind = record().stop_reason();
        return kind == errc{} && owner_->is_closed() ? errc::shut_down : kind;
    }
    errc kind = errc::shut_down;
    with_record([&](const detail::record& of, const auto& /*held*/) { kind = of.stop_reason(); });
    return kind;
}

detail::record& any_ticket::record_or_placeholder() const noexcept
{
    detail::record* const placeholder = owner_->orphans().placeholder_for(address_);
    return placeholder != nullptr ? *placeholder : own_record();
}

void any_ticket::require_type_slowly(const void* type) const noexcept
{
    with_record([&](const detail::record& of, const auto& /*held*/) {
        if (!detail::same_type(of.typed().type, type)) {
            detail::fatal("ticket<T>::restore was given a ticket of another T; "
                          "restore it as the type that it was issued with");
        }
    });
}

void any_ticket::annotate(std::uint32_t annotation) noexcept
{
    with_record([&](detail::record& of, const auto& /*held*/) {
        of.annotation.store(annotation, std::memory_order_relaxed);
    });
}

void any_ticket::on_cancel(std::nullptr_t) noexcept
{
    if (is_attached()) {
        owner_->set_hook(record(), nullptr);
    }
}

void any_ticket::hold() noexcept
{
    if (is_attached()) {
        owner_->cancellation().hold(record());
    }
}

void any_ticket::make_revocable() noexcept
{
    if (is_attached()) {
        record().flags.revocable = true;
    }
}

void any_ticket::set_timeout(detail::dispatcher& loop, detail::record& of, timeout length) noexcept
{
    if (of.is_open() && length.is_set()) {
        loop.deadlines().start(of, length);
        if (!loop.in_turn()) {
            loop.started_outside_turn();
        }
    }
}

} // namespace act

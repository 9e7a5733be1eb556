// How an operation starts: its parent, group and deadline, or its refusal.

#include "core/cancellation.hpp"
#include "core/tracer.hpp"

#include <act/core/detail/exemption.hpp>
#include <act/core/detail/group_state.hpp>

#include <algorithm>

namespace act::detail {

void dispatcher::update_fast_path_limit() noexcept
{
    fast_path_limit_ =
        observer_ != nullptr || !scopes_.empty() ? 0 : max_pending_ - std::min(kept_, max_pending_);
}

bool dispatcher::is_over_limit(bool is_child) const noexcept
{
    const admission level = exemption::on(*this);
    const bool is_new = level == admission::new_work && !is_child;
    return level != admission::drain && in_use() > (is_new ? max_pending_ : hard_limit_);
}

void dispatcher::push_scope(scope_stack::entry& innermost) noexcept
{
    scopes_.push(innermost);
    request_clean_up();
    update_fast_path_limit();
}

bool dispatcher::may_adopt_implicitly(token parent)
{
    if (is_closed() || scopes_.is_in_force()) {
        return false;
    }
    collect();
    const record* const found = find_any(parent);
    return found != nullptr && found->is_open();
}

timeout dispatcher::time_left(token operation)
{
    if (!operation) {
        return {};
    }
    const record* const found = is_closed() ? nullptr : find_any(operation);
    return found != nullptr && found->is_open() ? deadlines().time_left(*found) : clock::duration{};
}

void dispatcher::admit_slowly(record& started, token parent, group_ref group, label name)
{
    if (kept_ != 0 && in_use() > max_pending_) {
        collect(); // A ticket that came back outside a turn has freed its slot too.
    }
    parent = parent ? parent : scopes_.parent();
    parent = parent != no_parent ? parent : token{};
    update_fast_path_limit(); // A scope may have ended, and gives no notice of that.
    errc refusal{};
    try { // All that allocates comes before anything that cannot be taken back.
        if (observer_ != nullptr) [[unlikely]] {
            tracer_->begin(started, parent, name, started_);
        }
        if (parent || name || group.get() != nullptr) {
            side_record_of(started);
        }
        cancellation_->reserve(); // For a refusal.
        if (parent) {
            refusal = adopt(started, parent);
        }
    } catch (...) {
        undo_start(started);
        throw;
    }
    const bool is_child = parent && refusal == errc{};
    if (group.get() != nullptr && !group.get()->join(*this, side_record_of(started))) {
        refusal = errc::cancelled;
    }
    if (name) {
        side_record_of(started).label = name;
    }
    if (is_shut_down()) {
        refusal = errc::shut_down;
    } else if (is_over_limit(is_child)) {
        refusal = errc::overloaded;
    }
    if (refusal != errc{}) {
        cancellation_->stop(started, refusal);
        cancellation_->notify_unless_deeply_nested();
    }
}

void dispatcher::undo_start(record& started) noexcept
{
    --started_;
    started.unlink();
    destroy_side_record(started);
    if (started.flags.by_pointer) {
        release(static_cast<pointer_record&>(started));
        return;
    }
    keep_for_ticket(started); // The handler's destructor may look for it.
    started.typed().drop_handler(pool(), started);
    release_delivered(started);
}

errc dispatcher::adopt(record& child, token parent)
{
    collect(); // A parent that answered outside a turn has ended too.
    record* const found = find_any(parent);
    // A reused pointer token can name the child itself.
    if (found == nullptr || found == &child || !found->is_open() ||
        (found->side_record != nullptr && found->side_record->waited_for_children)) {
        const bool timed_out = found != nullptr && found->stop_reason() == errc::timed_out;
        return timed_out ? errc::timed_out : errc::cancelled;
    }
    side_record_of(*found).children.push_back(*child.side_record);
    child.side_record->parent = found->side_record;
    child.side_record->peer = found->side_record->peer;
    child.side_record->context = found->side_record->context;
    if (found->flags.timed) {
        deadlines().inherit(child, *found);
    }
    return {};
}

void dispatcher::started_outside_turn() noexcept
{
    deadlines().stamp_outside_turn();
    request_turn();
}

} // namespace act::detail

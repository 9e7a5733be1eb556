// How an operation starts: its parent, group and deadline, or its refusal.

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/group_state.hpp>

#include <algorithm>

namespace act::detail {

dispatcher::dispatcher(driver& outside, const limits& bounds)
    : slots_{outside.random_bits()},
      plain_below_{bounds.max_pending},
      driver_{outside},
      max_pending_{bounds.max_pending},
      inbox_{outside}
{
}

void dispatcher::update_plain_limit() noexcept
{
    plain_below_ = observer_ != nullptr || !scopes_.empty() ? 0 : max_pending_;
}

void dispatcher::push_scope(scope_stack::entry& innermost) noexcept
{
    scopes_.push(innermost);
    needs_tidying_ = true;
    update_plain_limit();
}

void dispatcher::relate(record& started, token parent, group_ref group, label name)
{
    parent = parent ? parent : scopes_.parent();
    update_plain_limit(); // A scope does not say when it ends.
    errc refusal{};
    try { // All that allocates comes before anything that cannot be taken back.
        if (observer_ != nullptr) [[unlikely]] {
            begin_observing(started, parent, name);
        }
        if (parent || name || group.get() != nullptr) {
            extras_of(started);
        }
        if (stopped_.size() == stopped_.capacity()) {
            stopped_.reserve((2 * stopped_.size()) + 1); // For a refusal.
        }
        if (parent) {
            refusal = adopt(started, parent);
        }
    } catch (...) {
        withdraw(started);
        throw;
    }
    if (group.get() != nullptr && !group.get()->join(*this, extras_of(started))) {
        refusal = errc::cancelled;
    }
    if (name) {
        extras_of(started).label = name;
    }
    if (pending() > max_pending_) {
        refusal = shut_down_ ? errc::shut_down : errc::overloaded;
    }
    if (refusal != errc{}) {
        stop(started, refusal);
        notify_unless_deeply_nested();
    }
}

void dispatcher::withdraw(record& started) noexcept
{
    --started_;
    started.unlink();
    if (extras* const unused = std::exchange(started.extras, nullptr)) {
        destroy_extras(unused, started.flags.observed);
    }
    if (started.flags.by_pointer) {
        release(static_cast<pointer_record&>(started));
        return;
    }
    started.phase = phase::delivered; // The handler's destructor may look for it.
    started.typed().drop_handler(pool_, started);
    release_delivered(started);
}

errc dispatcher::adopt(record& child, token parent)
{
    collect(); // A parent that answered outside a turn has ended too.
    record* const found = find_any(parent);
    // A reused pointer token can name the child itself.
    if (found == nullptr || found == &child || !found->is_open() ||
        (found->extras != nullptr && found->extras->waited_for_children)) {
        const bool timed_out = found != nullptr && found->stop_reason() == errc::timed_out;
        return timed_out ? errc::timed_out : errc::cancelled;
    }
    extras_of(*found).children.push_back(*child.extras);
    child.extras->parent = found->extras;
    if (found->flags.timed) {
        inherit_deadline(child, *found);
    }
    return {};
}

// The child gets its own place on the wheel, since it may outlive a parent that succeeds.
void dispatcher::inherit_deadline(record& child, const record& parent) noexcept
{
    const timeout own = child.flags.timed ? timeout{child.deadline} : timeout::never();
    if (!parent.flags.stamped) {
        start_timeout(child, std::min(own.duration(), parent.deadline));
        return;
    }
    child.deadline = parent.deadline;
    if (own.is_finite()) {
        child.deadline = std::min(child.deadline, own.after(now()).time_since_epoch());
    }
    child.flags.timed = true;
    child.flags.stamped = true;
    wheel_.insert(child);
}

void dispatcher::started_outside_turn() noexcept
{
    // The next turn may be far off, so a start here reads the clock. A burst does so only now and
    // then: its last few deadlines may then be late, but none is early.
    constexpr unsigned burst = 32;
    if (!unstamped_.empty()) {
        ++stamps_outside_turn_;
        if (stamps_outside_turn_ < burst || stamps_outside_turn_ % burst == 0) {
            tick();
        }
    }
    request_turn();
}

record* dispatcher::find_any(token token)
{
    record* const slot = slots_.find(token);
    return slot != nullptr ? slot : pointers_.find(token);
}

extras& dispatcher::extras_of(record& owner)
{
    if (owner.extras == nullptr) {
        owner.extras = pool_.make<extras>(owner);
    }
    return *owner.extras;
}

} // namespace act::detail

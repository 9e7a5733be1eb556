// How a handler waits for the services that hold its caller's memory, at any depth below it.

#include <act/core/detail/dispatcher.hpp>

namespace act::detail {

void dispatcher::hold(record& target) noexcept
{
    target.flags.held = true;
    if (target.phase == phase::ready) { // Refused or cancelled before its service saw it.
        target.phase = phase::waiting;
        target.unlink();
    }
    if (target.extras != nullptr) {
        count_as_holding(*target.extras);
    }
}

// The mark stays until the operation finishes, so that each is walked once, and so that a result
// on its way up a chain is waited for too.
void dispatcher::count_as_holding(extras& holder) noexcept
{
    for (extras* child = &holder; child->parent != nullptr && !child->is_holding;
         child = child->parent) {
        child->is_holding = true;
        ++child->parent->holding_children;
        if (record& above = child->parent->owner; above.phase == phase::ready) {
            waits_for_children(above);
        }
    }
}

bool dispatcher::waits_for_children(record& ended) noexcept
{
    if (!ended.is_stopped() && (!ended.answered || ended.answer != answer::dropped)) {
        return false;
    }
    ended.extras->waited_for_children = true;
    ended.phase = phase::waiting;
    ended.unlink();
    if (!ended.is_stopped()) {
        cancel_children(*ended.extras);
    }
    return true;
}

void dispatcher::leave_parent(extras& finished) noexcept
{
    extras* const parent = finished.parent;
    if (parent == nullptr || !finished.is_holding || --parent->holding_children != 0) {
        return;
    }
    if (parent->waited_for_children) {
        make_ready(parent->owner);
    }
}

void dispatcher::cancel_children(extras& parent) noexcept
{
    parent.children.for_each([this](extras& child) {
        if (child.owner.is_open()) {
            stop(child.owner, errc::cancelled);
        }
    });
}

} // namespace act::detail

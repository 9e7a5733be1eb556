#include <act/core/detail/group_state.hpp>

namespace act::detail {

group_state::~group_state()
{
    if (owner_->is_closed()) {
        return;
    }
    closing_ = true;
    stop_members();
    // The hooks may have started more members, so muting comes last.
    while (!members_.empty()) {
        extras& member = members_.pop_front();
        member.group = nullptr;
        member.owner.flags.muted = true;
    }
}

void group_state::cancel() noexcept
{
    if (!owner_->is_closed()) {
        stop_members();
    }
}

void group_state::close(ticket<void> closed)
{
    closed.default_label("group close");
    closing_ = true;
    waiters_.push_back(std::move(closed));
    cancel();
    report_if_drained();
}

// The services hear before this returns, while the sockets declared before the group still live.
void group_state::stop_members() noexcept
{
    owner_->check_thread();
    owner_->collect();
    members_.for_each([this](extras& member) { owner_->stop(member.owner, errc::cancelled); });
    owner_->notify_stopped();
}

bool group_state::join(const dispatcher& starter, extras& member) noexcept
{
    if (&starter != owner_.get()) {
        fatal("an operation was put in a group of another proactor");
    }
    member.group = this;
    members_.push_back(member);
    ++size_;
    return !closing_;
}

void group_state::leave(extras& member) noexcept
{
    member.list_node<member_tag>::unlink();
    --size_;
    report_if_drained();
}

void group_state::report_if_drained() noexcept
{
    if (empty() && !waiters_.empty()) {
        for (ticket<void>& waiter : std::exchange(waiters_, {})) {
            std::move(waiter).complete();
        }
    }
}

} // namespace act::detail

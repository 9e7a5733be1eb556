#include <act/core/detail/group_state.hpp>

#include "core/cancellation.hpp"

namespace act::detail {

group_state::~group_state()
{
    if (owner_->is_closed()) {
        return;
    }
    gate_.close();
    stop_members();
    // The hooks may have started more members, so muting comes last.
    while (!members_.empty()) {
        side_record& member = members_.pop_front();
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
    gate_.close(std::move(closed), [] {}); // The members are cancelled from the start.
    cancel();
    if (empty()) {
        gate_.notify_idle();
    }
}

// The services hear before this returns, while the sockets declared before the group still live.
void group_state::stop_members() noexcept
{
    owner_->check_thread();
    owner_->collect();
    members_.for_each([this](side_record& member) {
        owner_->cancellation().stop(member.owner, errc::cancelled);
    });
    owner_->cancellation().notify();
}

bool group_state::join(const dispatcher& starter, side_record& member) noexcept
{
    if (&starter != owner_.get()) {
        fatal("an operation was put in a group of another proactor");
    }
    member.group = this;
    if (serves_peer_) {
        member.peer = this;
    }
    members_.push_back(member);
    ++size_;
    return !gate_.is_closed();
}

void group_state::leave(side_record& member) noexcept
{
    member.list_node<member_tag>::unlink();
    if (--size_ == 0) {
        gate_.notify_idle();
    }
}

} // namespace act::detail

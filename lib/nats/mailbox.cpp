#include "nats/mailbox.hpp"

#include <algorithm>

namespace act::nats::detail {
namespace {

/// For what is kept in spite of `max_unread`.
constexpr std::size_t reserve = std::size_t{16} << 20;

} // namespace

std::size_t mailbox::cost_of(const parcel& queued) noexcept
{
    return sizeof queued + queued.letters.bytes();
}

void mailbox::post(letter_batch& letters)
{
    const std::scoped_lock held{mutex_};
    posted_ += letters.size();
    parcel& added = outgoing_.emplace_back();
    added.end = posted_;
    added.wanted = letters.size();
    added.letters.swap(letters);
    letters.swap(spare_);
    backlog_ += cost_of(added);
}

bool mailbox::withdraw(std::uint64_t serial)
{
    const std::scoped_lock held{mutex_};
    const auto found = std::ranges::upper_bound(outgoing_, serial, {}, &parcel::end);
    if (found == outgoing_.end() || found->end - serial > found->letters.size()) {
        return false;
    }
    found->letters.entry_at(found->letters.size() - (found->end - serial)).what =
        letter::kind::withdrawn;
    if (--found->wanted == 0) {
        backlog_ -= cost_of(*found);
        outgoing_.erase(found);
    }
    return true;
}

void mailbox::collect(letter_batch& empty)
{
    const std::scoped_lock held{mutex_};
    incoming_.swap(empty);
}

void mailbox::expedite(std::string subject)
{
    const std::scoped_lock held{mutex_};
    expedited_subject_ = std::move(subject);
}

void mailbox::collect_expedited(letter_batch& empty)
{
    if (has_expedited_) {
        const std::scoped_lock held{mutex_};
        has_expedited_ = false;
        expedited_.swap(empty);
    }
}

mailbox::receipt mailbox::last_receipt() const
{
    const std::scoped_lock held{mutex_};
    return receipt_;
}

void mailbox::close()
{
    const std::scoped_lock held{mutex_};
    closed_ = true;
    incoming_.clear();
}

bool mailbox::take(letter_batch& letters, std::uint64_t& end)
{
    if (backlog_ == 0) {
        return false;
    }
    letters.clear();
    const std::scoped_lock held{mutex_};
    if (outgoing_.empty()) {
        return false;
    }
    parcel& oldest = outgoing_.front();
    backlog_ -= cost_of(oldest);
    end = oldest.end;
    spare_.swap(letters);
    letters.swap(oldest.letters);
    outgoing_.pop_front();
    return true;
}

void mailbox::deliver(const letter& arrived)
{
    const std::scoped_lock held{mutex_};
    if (closed_) {
        return;
    }
    if (arrived.subject == expedited_subject_ && !arrived.subject.empty()) [[unlikely]] {
        if (expedited_.bytes() < reserve) {
            expedited_.push(arrived);
        }
        has_expedited_ = true;
        ring();
        return;
    }
    const bool is_first = incoming_.empty();
    keep(arrived);
    if (is_first) {
        ring();
    }
}

void mailbox::keep(const letter& arrived)
{
    if (const std::size_t unread = incoming_.bytes(); unread < max_unread_) [[likely]] {
        incoming_.push(arrived);
    } else {
        keep_beyond_bound(arrived, unread - max_unread_);
    }
}

// For a while a dropped message keeps its subjects, so that its caller can be told, and its place
// in a topic. After that, one with a place is left to show as a gap, and any other is counted.
void mailbox::keep_beyond_bound(const letter& arrived, std::size_t excess)
{
    const bool is_numbered = arrived.headers.number(header::sequence).has_value();
    const bool is_end = is_numbered && arrived.data.empty() && arrived.headers.find(header::end);
    if (arrived.subject.empty() || (is_end && excess < 2 * reserve)) {
        incoming_.push(arrived);
        return;
    }
    if (excess > reserve) {
        if (is_numbered) {
            return;
        }
        letter_batch::entry* const last = last_incoming_if(letter::kind::failed);
        if (last != nullptr && last->subject_size != 0) {
            last->number += arrived.what == letter::kind::refused ? 1 : arrived.number;
            return;
        }
    }
    incoming_.push(arrived.what != letter::kind::message
                       ? arrived
                       : letter{.what = letter::kind::failed,
                                .cause = errc::overloaded,
                                .subject = arrived.subject,
                                .reply = arrived.reply,
                                .headers = is_numbered ? arrived.headers : header_list{},
                                .number = 1});
}

void mailbox::report_loss(std::uint64_t before, std::string_view reason)
{
    const std::scoped_lock held{mutex_};
    if (last_incoming_if(letter::kind::lost) != nullptr) {
        incoming_.pop();
    }
    incoming_.push({.what = letter::kind::lost, .data = reason, .number = before});
    ring();
}

void mailbox::settle(const receipt& latest)
{
    const std::scoped_lock held{mutex_};
    receipt_ = latest;
    ring();
}

letter_batch::entry* mailbox::last_incoming_if(letter::kind what) noexcept
{
    letter_batch::entry* const last =
        incoming_.empty() ? nullptr : &incoming_.entry_at(incoming_.size() - 1);
    return last != nullptr && last->what == what ? last : nullptr;
}

void mailbox::ring() noexcept
{
    if (!closed_) {
        bell_->notify();
    }
}

} // namespace act::nats::detail

#include "nats/courier.hpp"

#include <fmt/format.h>

#include <utility>

namespace act::nats::detail {

void courier::on_connected(uplink& link)
{
    forbidden_ = {};
    for (interest& each : interests_) {
        each.live.emplace(link, each.subject, each.queue, box_);
    }
}

void courier::on_lost(std::string_view reason)
{
    interests_.remove_if([](const interest& each) { return each.is_leaving; });
    for (interest& each : interests_) {
        each.live.reset();
        each.probe.reset();
        each.is_checked = false;
    }
    under_way_.reset();
    confirmed_ = settled_;
    if (notified_ != accounted_for_) {
        const std::uint64_t count = notified_ - accounted_for_;
        accounted_for_ = notified_;
        box_->deliver({.what = letter::kind::unconfirmed, .data = reason, .number = count});
    }
    box_->report_loss(taken_, reason);
}

void courier::on_unreachable(std::string_view reason)
{
    while (box_->take(outgoing_, taken_)) {
        carry_out_batch(nullptr);
    }
    on_lost(reason);
    if (marked_ != settled_) {
        settle(marked_, explain(errc::disconnected, reason));
    }
}

void courier::on_complaint(std::string_view text)
{
    for (const interest& each : interests_) {
        if (text.find(fmt::format("Subscription to \"{}\"", each.subject)) !=
            std::string_view::npos) {
            forbidden_ = explain(errc::failed, text);
        }
    }
}

bool courier::send(uplink& link)
{
    constexpr std::size_t fair_share = 128 << 10;
    for (std::size_t sent = 0; sent < fair_share; sent += outgoing_.bytes()) {
        if (!box_->take(outgoing_, taken_)) {
            return false;
        }
        carry_out_batch(&link);
    }
    return true;
}

void courier::carry_out_batch(uplink* link)
{
    const moment now;
    times_.clear();
    for (std::size_t index = 0; index < outgoing_.size(); ++index) {
        const letter next = outgoing_[index];
        if (next.what == letter::kind::message && link != nullptr) [[likely]] {
            publish(*link, next, now);
        } else if (next.what == letter::kind::notification) {
            notified_ += link == nullptr || publish(*link, next, now) ? 1U : 0U;
        } else if (next.what == letter::kind::subscribe) {
            interest& added = interests_.emplace_back();
            added.subject = next.subject;
            added.queue = next.reply;
            added.serial = taken_ - outgoing_.size() + index;
            if (link != nullptr) {
                added.live.emplace(*link, added.subject, added.queue, box_);
            }
        } else if (next.what == letter::kind::leave_queues) {
            leave_queues();
        } else if (next.what == letter::kind::mark) {
            marked_ = taken_ - outgoing_.size() + index + 1;
        }
    }
}

void courier::leave_queues()
{
    for (interest& each : interests_) {
        if (!each.queue.empty() && !std::exchange(each.is_leaving, true) && each.live) {
            each.live->drain();
            if (each.probe) {
                each.probe->drain();
            }
        }
    }
}

bool courier::publish(uplink& link, letter outgoing, const moment& now)
{
    // nats.c leaves the headers out of its own check, and the server would close the connection.
    if (const std::size_t size = outgoing.data.size() + outgoing.headers.size_on_wire();
        size > link.max_payload()) [[unlikely]] {
        const std::string why = fmt::format("message of {} bytes, over the broker's limit of {}",
                                            size, link.max_payload());
        outgoing.what = letter::kind::refused;
        outgoing.data = why;
        box_->deliver(outgoing);
        return false;
    }
    if (outgoing.time != time_point::max()) {
        if (outgoing.time <= now.steady) {
            return false;
        }
        // The calls of one turn mostly share their deadline.
        if (times_.empty() || outgoing.time != deadline_in_times_) {
            times_.clear();
            reply_subject::append_times(times_, outgoing.time, now);
            deadline_in_times_ = outgoing.time;
        }
        outgoing.reply = reply_.assign(outgoing.reply).append(times_);
    }
    link.publish(outgoing);
    return true;
}

void courier::on_overflow()
{
    for (interest& each : interests_) {
        if (const std::uint64_t count = each.live ? each.live->newly_dropped() : 0; count != 0) {
            box_->deliver(
                {.what = letter::kind::failed, .cause = errc::overloaded, .number = count});
        }
    }
}

void courier::confirm(uplink& link, bool may_probe)
{
    if (under_way_ && link.round_trips() >= under_way_->number) {
        if (under_way_->is_probe) {
            on_complaint(link.complaint());
        }
        confirmed_ = under_way_->mark;
        accounted_for_ = under_way_->notified;
        under_way_.reset();
    }
    if (under_way_) {
        return;
    }
    if (confirmed_ > settled_) {
        if (interest* const doubted = next_in_doubt(link)) [[unlikely]] {
            if (may_probe) {
                probe(link, *doubted);
            }
            return;
        }
        settle(confirmed_, forbidden_);
    }
    if (marked_ != settled_) {
        under_way_ = {link.start_round_trip(), marked_, notified_};
    }
}

// nats.c keeps only the server's last complaint. So once there has been one, it may have replaced
// another, or been repeated, and each subscription must be tried alone.
courier::interest* courier::next_in_doubt(const uplink& link)
{
    const bool is_unclear = !forbidden_ && !link.complaint().empty();
    for (interest& each : interests_) {
        if (each.serial < confirmed_ && !each.is_checked && !each.is_leaving) {
            if (is_unclear) {
                return &each;
            }
            each.is_checked = true;
        }
    }
    return nullptr;
}

// In a queue group it takes a share of the messages, so it must deliver them, and stay. Any other
// would get copies, and has done its work once the server has been asked.
void courier::probe(uplink& link, interest& doubted)
{
    doubted.is_checked = true;
    if (doubted.queue.empty()) {
        link.ask_for(doubted.subject);
    } else {
        doubted.probe.emplace(link, doubted.subject, doubted.queue, box_);
    }
    under_way_ = {link.start_round_trip(), confirmed_, notified_, /*is_probe=*/true};
}

void courier::settle(std::uint64_t mark, act::error error)
{
    settled_ = mark;
    box_->settle({mark, error});
}

} // namespace act::nats::detail

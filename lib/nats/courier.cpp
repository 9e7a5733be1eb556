#include "nats/courier.hpp"

#include <fmt/format.h>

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
    }
    under_way_.reset();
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
    for (std::size_t index = 0; index < outgoing_.size(); ++index) {
        const letter next = outgoing_[index];
        if (next.what == letter::kind::message && link != nullptr) [[likely]] {
            publish(*link, next, now);
        } else if (next.what == letter::kind::subscribe) {
            interest& added = interests_.emplace_back();
            added.subject = next.subject;
            added.queue = next.reply;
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
        }
    }
}

void courier::publish(uplink& link, letter outgoing, const moment& now)
{
    // nats.c leaves the headers out of its own check, and the server would close the connection.
    if (const std::size_t size = outgoing.data.size() + outgoing.headers.size_on_wire();
        size > link.max_payload()) [[unlikely]] {
        const std::string why = fmt::format("message of {} bytes, over the broker's limit of {}",
                                            size, link.max_payload());
        outgoing.what = letter::kind::refused;
        outgoing.data = why;
        box_->deliver(outgoing);
        return;
    }
    if (outgoing.time != time_point::max()) {
        if (outgoing.time <= now.steady) {
            return;
        }
        reply_ = outgoing.reply;
        reply_subject::append_times(reply_, outgoing.time, now);
        outgoing.reply = reply_;
    }
    link.publish(outgoing);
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

void courier::confirm(uplink& link)
{
    if (under_way_ && link.round_trips() >= under_way_->number) {
        settle(under_way_->mark, forbidden_);
        under_way_.reset();
    }
    if (!under_way_ && marked_ != settled_) {
        under_way_ = {link.start_round_trip(), marked_};
    }
}

void courier::settle(std::uint64_t mark, std::error_code error)
{
    settled_ = mark;
    box_->settle({mark, error});
}

} // namespace act::nats::detail

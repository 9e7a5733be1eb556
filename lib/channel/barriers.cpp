// The part of a multiplexer that holds frames back: behind a login, or a call to be confirmed.

#include <act/channel/multiplexer.hpp>

#include <algorithm>

namespace act {

void multiplexer::confirm(outgoing_call call)
{
    const detail::call_table::entry* const encoded = calls_.find(call.id);
    if (encoded == nullptr || encoded->caller ||
        encoded->state != detail::call_table::use::awaited) {
        detail::fatal("confirm(call) is for the call that is being encoded: call it in encode()");
    }
    if (!is_barrier(encoded->serial)) {
        barriers_.push_back({encoded->serial});
    }
}

void multiplexer::add_login_step(std::uint64_t serial, std::size_t offset, const act::error& error)
{
    if (closed_) {
        return;
    }
    if (!may_log_in_) { // Replies that go by order would be taken for the login's.
        detail::fatal("log_in() belongs in on_start(), or in on_answer() for the step before");
    }
    // A step that could not be made stays too, so that nothing is sent without it.
    const auto place = std::ranges::find_if(
        barriers_, [](const barrier& each) { return !each.is_login && !each.is_sent; });
    barriers_.insert(place, {.serial = serial,
                             .is_login = true,
                             .request = std::string{outbox_.bytes().view().substr(offset)},
                             .failure = error});
    outbox_.bytes().resize(offset);
}

void multiplexer::take_barrier(byte_buffer& empty)
{
    barrier& next = barriers_.front();
    if (closed_ || std::exchange(next.is_sent, true)) {
        return;
    }
    if (next.is_login) {
        empty.append(next.request);
    } else {
        const detail::call_table::entry& call = calls_.at(next.serial);
        outbox_.take_until(call.position + call.size, empty);
    }
    // A call may have to wait for slow ones before it, but a datagram may be lost.
    if (next.is_login || carries_datagrams()) {
        if (!barrier_deadline_) {
            barrier_deadline_ = std::make_unique<alarm>(loop_, [this] { give_up_barrier(); });
        }
        barrier_deadline_->after(next.failure ? clock::duration{} : options_.connect_timeout);
    }
}

bool multiplexer::is_barrier(std::uint64_t serial) const noexcept
{
    return std::ranges::find(barriers_, serial, &barrier::serial) != barriers_.end();
}

void multiplexer::remove_barrier(std::uint64_t serial) noexcept
{
    const auto found = std::ranges::find(barriers_, serial, &barrier::serial);
    if (found == barriers_.end()) {
        return;
    }
    if (found->is_sent && barrier_deadline_) {
        barrier_deadline_->cancel();
    }
    barriers_.erase(found);
    request_attention();
}

void multiplexer::give_up_barrier()
{
    const auto keep = shared_from_this();
    if (carrier_ != nullptr && !barriers_.empty()) {
        const act::error failure = barriers_.front().failure;
        const char* const cause = is_logging_in() ? "the login timed out" : "a reply was lost";
        carrier_->drop(failure ? failure : act::error{errc::timed_out, cause});
    }
}

} // namespace act

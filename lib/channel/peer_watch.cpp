#include "peer_watch.hpp"

#include <algorithm>

namespace act::detail {

clock::duration peer_watch::period() const noexcept
{
    const channel_options& options = mux_.options();
    const clock::duration shortest =
        std::min(options.stall_timeout.duration(), options.peer_timeout.duration());
    return std::clamp<clock::duration>(shortest / 6, std::chrono::milliseconds{1},
                                       std::chrono::seconds{5});
}

act::error peer_watch::stopped_reading()
{
    return explain(errc::timed_out, "the peer has stopped reading");
}

act::error peer_watch::check(waits awaited)
{
    const clock::duration limit = mux_.options().peer_timeout.duration();
    // Each count is of whole periods before this one, so that no peer is dropped early.
    if (awaited.write && blocked_for_ >= limit) {
        return stopped_reading();
    }
    if (awaited.rest_of_message && silent_for_ >= mux_.options().stall_timeout.duration()) {
        return explain(errc::timed_out, "the peer stalled in the middle of a message");
    }
    // What would free the memory, such as a cancel, may be behind that message.
    if (awaited.memory && unread_for_ >= limit) {
        return explain(errc::overloaded, "there was no memory for the rest of the peer's message");
    }
    if (awaited.answer && probed_ && silent_for_ >= limit) {
        return explain(errc::timed_out, "the peer has stopped answering");
    }
    if (awaited.answer && !probed_ && silent_for_ >= limit / 3) {
        probed_ = mux_.probe();
        if (probed_) { // However late the probe goes out, it has its full time to be answered.
            silent_for_ = limit / 3;
        }
    }
    const bool counts =
        awaited.rest_of_message || awaited.answer || silent_for_ == clock::duration{};
    silent_for_ = counts ? silent_for_ + period() : clock::duration{};
    blocked_for_ = awaited.write ? blocked_for_ + period() : clock::duration{};
    unread_for_ = awaited.memory ? unread_for_ + period() : clock::duration{};
    return {};
}

} // namespace act::detail

#pragma once

#include <act/core/alarm.hpp>

#include <algorithm>
#include <list>
#include <string>

namespace act::detail {

/// A request whose reply the codec has to accept before anything more is written: a step of a
/// login, or a call to be confirmed.
struct barrier {
    std::uint64_t serial;
    bool is_login = false;
    bool is_sent = false;
    /// The bytes of a login step, which is not in the send queue, or why it could not be encoded.
    std::string request = {};
    act::error failure = {};
};

/// A connection's barriers, in the order in which they are written, and the deadline of the first.
class barrier_queue {
public:
    barrier_queue(const issuer& loop, unique_function<void()> on_timeout)
        : deadline_{loop, std::move(on_timeout)}
    {
    }

    [[nodiscard]] bool empty() const noexcept { return barriers_.empty(); }
    [[nodiscard]] barrier& front() noexcept { return barriers_.front(); }

    [[nodiscard]] bool contains(std::uint64_t serial) const noexcept
    {
        return std::ranges::find(barriers_, serial, &barrier::serial) != barriers_.end();
    }

    /// A login step goes ahead of the calls that have not been sent.
    void add(barrier added)
    {
        const auto place = std::ranges::find_if(barriers_, [&](const barrier& each) {
            return added.is_login && !each.is_login && !each.is_sent;
        });
        barriers_.insert(place, std::move(added));
    }

    void remove(std::uint64_t serial) noexcept
    {
        if (front().serial == serial) {
            deadline_.cancel();
        }
        barriers_.remove_if([serial](const barrier& each) { return each.serial == serial; });
    }

    /// A step that could not be encoded times out at once.
    void start_deadline(timeout limit) noexcept
    {
        deadline_.after(front().failure ? clock::duration{} : limit);
    }

    [[nodiscard]] act::error timeout_reason()
    {
        const char* const cause = front().is_login ? "the login timed out" : "a reply was lost";
        return front().failure ? front().failure : act::error{errc::timed_out, cause};
    }

private:
    std::list<barrier> barriers_;
    alarm deadline_;
};

} // namespace act::detail

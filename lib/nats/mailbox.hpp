#pragma once

#include "core/wake_up_event.hpp"
#include "nats/letter.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <system_error>

namespace act::nats::detail {

/// All that one port and the broker's threads share: a queue each way.
///
/// Letters from the loop have serial numbers, from zero. Each stays here, where it can be
/// withdrawn, until the socket has room for it.
class mailbox {
public:
    /// How far the server has got with the letters from the loop.
    struct receipt {
        /// The serial after the last mark that is settled.
        std::uint64_t settled = 0;
        /// Why it was given up, if it was.
        act::error error;
    };

    mailbox(act::detail::wake_up_event& bell, std::size_t max_unread) noexcept
        : bell_{&bell}, max_unread_{max_unread}
    {
    }

    // For the loop

    /// Leaves `letters` empty.
    void post(letter_batch& letters);
    /// False if it is too late.
    bool withdraw(std::uint64_t serial);
    [[nodiscard]] std::size_t backlog() const noexcept { return backlog_; }

    void collect(letter_batch& empty);
    /// Messages on this subject then have a queue of their own, and so wait behind no others.
    void expedite(std::string subject);
    void collect_expedited(letter_batch& empty);
    [[nodiscard]] receipt last_receipt() const;

    /// The bell is not rung again. What was posted is still sent.
    void close();

    // For the broker's thread

    /// Replaces `letters` with the oldest batch, and says where its serials end.
    [[nodiscard]] bool take(letter_batch& letters, std::uint64_t& end);
    [[nodiscard]] bool is_finished() const noexcept { return closed_ && backlog_ == 0; }

    /// Also for nats.c's delivery thread. Beyond the bound, a message becomes `failed`.
    void deliver(const letter& arrived);
    void report_loss(std::uint64_t before, std::string_view reason);
    void settle(const receipt& latest);

    /// Subscriptions in a queue group that may still deliver.
    std::atomic<std::size_t> memberships = 0;

private:
    struct parcel {
        letter_batch letters;
        std::uint64_t end = 0;
        std::size_t wanted = 0;
    };

    [[nodiscard]] static std::size_t cost_of(const parcel& queued) noexcept;
    [[nodiscard]] letter_batch::entry* last_incoming_if(letter::kind what) noexcept;
    void keep(const letter& arrived);
    void keep_beyond_bound(const letter& arrived, std::size_t excess);
    void ring() noexcept;

    mutable std::mutex mutex_;
    act::detail::wake_up_event* bell_;
    std::atomic<bool> closed_ = false;

    std::deque<parcel> outgoing_;
    std::uint64_t posted_ = 0;
    std::atomic<std::size_t> backlog_ = 0;
    letter_batch spare_;

    letter_batch incoming_;
    std::size_t max_unread_;
    std::string expedited_subject_;
    letter_batch expedited_;
    std::atomic<bool> has_expedited_ = false;
    receipt receipt_;
};

} // namespace act::nats::detail

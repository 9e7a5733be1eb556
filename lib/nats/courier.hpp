#pragma once

#include "nats/intake.hpp"
#include "nats/reply_subject.hpp"
#include "nats/uplink.hpp"

#include <list>
#include <memory>
#include <optional>
#include <string>

namespace act::nats::detail {

/// Serves one mailbox on the broker's thread, through one uplink after another.
class courier {
public:
    explicit courier(std::shared_ptr<mailbox> box) noexcept : box_{std::move(box)} {}

    [[nodiscard]] bool is_finished() const noexcept { return box_->is_finished(); }

    void on_connected(uplink& link);
    void on_lost(std::string_view reason);
    /// No server could be reached, so what waits for one is given up.
    void on_unreachable(std::string_view reason);
    void on_complaint(std::string_view text);
    void on_overflow();

    /// Publishes a fair share of what waits. False if that was all.
    bool send(uplink& link);
    /// Has the server confirm the latest mark, and reports it once it has.
    void confirm(uplink& link, bool may_probe);
    /// While so, nothing else may be sent: the server's next complaint must be about the probe.
    [[nodiscard]] bool is_probing() const noexcept { return under_way_ && under_way_->is_probe; }

private:
    struct interest {
        std::string subject;
        std::string queue;
        std::optional<intake> live;
        /// A repetition of `live`, to learn whether the server permits it.
        std::optional<intake> probe;
        std::uint64_t serial = 0;
        /// On this link.
        bool is_checked = false;
        bool is_leaving = false;
    };

    struct round_trip {
        std::uint64_t number = 0;
        std::uint64_t mark = 0;
        std::uint64_t notified = 0;
        bool is_probe = false;
    };

    /// Without a link, the batch's messages are dropped.
    void carry_out_batch(uplink* link);
    void leave_queues();
    /// False if it was too large, or had expired.
    bool publish(uplink& link, letter outgoing, const moment& now);
    /// The next confirmed interest that the server may have refused unnoticed.
    [[nodiscard]] interest* next_in_doubt(const uplink& link);
    void probe(uplink& link, interest& doubted);
    void settle(std::uint64_t mark, act::error error);

    std::shared_ptr<mailbox> box_;
    std::list<interest> interests_;
    /// Why the server refused one of them.
    act::error forbidden_;

    letter_batch outgoing_;
    std::string reply_;
    /// The end of the last reply subject in this batch.
    std::string times_;
    time_point deadline_in_times_;

    // Each is the serial after a letter.
    std::uint64_t taken_ = 0;
    std::uint64_t marked_ = 0;
    std::uint64_t confirmed_ = 0;
    std::uint64_t settled_ = 0;
    std::optional<round_trip> under_way_;

    /// Notifications that were taken, and how many of those are confirmed or reported.
    std::uint64_t notified_ = 0;
    std::uint64_t accounted_for_ = 0;
};

} // namespace act::nats::detail

#pragma once

#include "nats/mailbox.hpp"
#include "nats/uplink.hpp"

#include <memory>
#include <string>

namespace act::nats::detail {

/// One subscription of one uplink, whose messages go to a mailbox.
///
/// They come on nats.c's shared delivery thread, in the order in which the server sent them. A
/// synchronous subscription would save that hop, but it swallows the subject of a "no responders".
class intake {
public:
    /// If it cannot subscribe, it cuts the link.
    intake(uplink& link, const std::string& subject, const std::string& queue,
           std::shared_ptr<mailbox> into);

    /// Unsubscribes, and still delivers what the server has already sent.
    void drain();

    /// What nats.c has dropped since this was last asked.
    [[nodiscard]] std::uint64_t newly_dropped();

private:
    owned<natsSubscription, &natsSubscription_Destroy> subscription_;
    std::int64_t dropped_ = 0;
};

} // namespace act::nats::detail

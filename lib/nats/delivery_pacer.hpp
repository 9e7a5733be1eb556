#pragma once

#include "nats/server_pool.hpp"

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace act::nats::detail {

using message_pointer = owned<natsMsg, &natsMsg_Destroy>;

/// Has nats.c's threads take one uplink's messages in batches.
///
/// A message passes from the thread that reads it to one that delivers it, and on to one that frees
/// it. Left alone, each catches up, sleeps and is woken again every few messages, and those
/// switches cost more than the messages do.
class delivery_pacer {
public:
    // For the broker's thread

    void begin_read() noexcept { ++read_edges_; }
    void end_read();

    // For delivery threads

    /// Returns once the present read, if any, has queued all its messages, or has taken too long.
    void await_end_of_read();

    /// Destroys `delivered` once half a mebibyte of messages has gathered.
    void discard(message_pointer delivered);

private:
    /// Odd during a read.
    std::atomic<std::uint64_t> read_edges_ = 0;
    std::mutex read_mutex_;
    std::condition_variable read_ended_;

    std::mutex discarded_mutex_;
    std::vector<message_pointer> discarded_;
    std::size_t discarded_bytes_ = 0;
};

} // namespace act::nats::detail

#pragma once

#include <act/channel/multiplexer.hpp>

#include <system_error>

namespace act::detail {

/// Decides when a peer is dead. It counts whole periods between checks, so that the hot path reads
/// no clock, and a stall of this loop is not blamed on the peer.
class peer_watch {
public:
    /// What the connection is waiting for, at the time of a check.
    struct waits {
        bool write;
        bool rest_of_message;
        bool answer;
        /// The rest of a message is not being read, for want of memory.
        bool memory;
    };

    explicit peer_watch(multiplexer& mux) noexcept : mux_{mux} {}

    [[nodiscard]] clock::duration period() const noexcept;

    void received() noexcept
    {
        probed_ = false;
        silent_for_ = {};
        unread_for_ = {};
    }

    void wrote(bool has_more) noexcept
    {
        blocked_for_ = {};
        if (has_more) { // A peer that is taking a long message may send nothing meanwhile.
            silent_for_ = {};
        }
    }

    /// Once a period. Probes the peer if that is due, and returns why to drop it, if it is dead.
    [[nodiscard]] act::error check(waits awaited);

    [[nodiscard]] static act::error stopped_reading();

private:
    multiplexer& mux_;
    clock::duration silent_for_{};
    clock::duration blocked_for_{};
    clock::duration unread_for_{};
    bool probed_ = false;
};

} // namespace act::detail

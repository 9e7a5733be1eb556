#pragma once

#include <act/channel/detail/outbox.hpp>
#include <act/channel/options.hpp>

#include <exception>

namespace act::detail {

/// On a datagram transport, each frame in the queue follows one of these.
struct datagram_prefix {
    std::uint64_t size;
    /// Zero for a frame that expects no reply.
    std::uint64_t id;
};

[[nodiscard]] act::error message_over_limit(std::size_t limit);

/// An outbox that enforces a connection's size limits, and counts the bytes that back-pressure
/// depends on: those being written, and the replies that the peer has yet to take.
class send_queue : public outbox {
public:
    send_queue(const channel_options& limits, bool carries_datagrams) noexcept
        : max_queued_{limits.max_queued},
          max_message_{limits.max_message},
          carries_datagrams_{carries_datagrams}
    {
    }

    [[nodiscard]] bool carries_datagrams() const noexcept { return carries_datagrams_; }
    [[nodiscard]] bool has_room() const noexcept { return bytes_held() + writing_ < max_queued_; }

    /// Appends the frame that `encode(buffer)` writes. On an error, nothing is appended.
    template <class Encode>
    [[nodiscard, gnu::always_inline]] act::error append(Encode&& encode, std::uint64_t id)
    {
        const std::size_t offset = bytes_held();
        if (carries_datagrams_) [[unlikely]] {
            begin_datagram();
        }
        try {
            encode(bytes());
        } catch (...) {
            bytes().resize(offset);
            return to_error(std::current_exception());
        }
        if (carries_datagrams_ || bytes_held() - offset > max_message_) [[unlikely]] {
            return end_datagram_or_refuse(offset, id);
        }
        return success_;
    }

    void count_reply(std::size_t size) noexcept { unsent_replies_ += size; }
    [[nodiscard]] std::size_t unsent_replies() const noexcept { return unsent_replies_; }

    /// Removes the last `size` bytes, which were counted as a reply.
    void take_back_reply(std::size_t size) noexcept
    {
        bytes().resize(bytes_held() - size);
        unsent_replies_ -= size;
    }

    void begin_write(std::size_t size) noexcept
    {
        writing_ = size;
        writing_replies_ = unsent_replies_;
    }

    void end_write() noexcept
    {
        writing_ = 0;
        unsent_replies_ -= std::exchange(writing_replies_, 0);
    }

    /// For a connection that has ended.
    void reset_counts() noexcept { writing_ = unsent_replies_ = writing_replies_ = 0; }

private:
    void begin_datagram();
    [[nodiscard]] act::error end_datagram_or_refuse(std::size_t offset, std::uint64_t id);

    std::size_t max_queued_;
    std::size_t max_message_;
    bool carries_datagrams_;
    std::size_t writing_ = 0;
    std::size_t unsent_replies_ = 0;
    std::size_t writing_replies_ = 0;
    /// Made once, since constructing a `std::error_code` calls into the standard library.
    std::error_code success_;
};

} // namespace act::detail

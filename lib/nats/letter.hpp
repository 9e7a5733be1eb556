#pragma once

#include "nats/headers.hpp"

#include <act/channel/byte_buffer.hpp>
#include <act/core/error.hpp>
#include <act/core/timeout.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace act::nats::detail {

/// What a loop and the broker's thread tell each other. It owns nothing.
struct letter {
    enum class kind : std::uint8_t {
        message,

        // From the loop
        /// A message that nobody answers, so that its sender must be told if it may be lost.
        notification,
        /// `reply` is the queue group, if any.
        subscribe,
        /// Takes no more from any queue group than is already on its way.
        leave_queues,
        /// Asks to be told when the server has all that came before.
        mark,
        withdrawn,

        // To the loop
        /// `number` messages came, and cannot be handed over, for `cause`. The subjects, and any
        /// headers, are the first one's. Without a subject, nats.c dropped them unseen.
        failed,
        /// The message with this subject, reply and `number` was too large. `data` says so.
        refused,
        /// No answer will come to the letters before the serial `number`. `data` says why.
        lost,
        /// `number` notifications may not have reached a server. `data` says why.
        unconfirmed,
    };

    kind what = kind::message;
    errc cause = {};
    std::string_view subject = {};
    std::string_view reply = {};
    header_list headers = {};
    std::string_view data = {};
    /// Going out, the deadline of a request. Coming in, the time of arrival.
    time_point time = time_point::max();
    std::uint64_t number = 0;
};

/// Letters side by side, so that they cross threads together and allocate nothing each. A stored
/// subject or reply is followed by a null.
class letter_batch {
public:
    struct entry {
        std::size_t offset;
        time_point time;
        std::uint64_t number;
        std::uint32_t subject_size;
        std::uint32_t reply_size;
        std::uint32_t headers_size;
        std::uint32_t data_size;
        letter::kind what;
        errc cause;
    };

    void push(const letter& added);
    void pop() noexcept;

    [[nodiscard]] letter operator[](std::size_t index) const noexcept;
    [[nodiscard]] entry& entry_at(std::size_t index) noexcept { return entries_[index]; }

    [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
    [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

    [[nodiscard]] std::size_t bytes() const noexcept
    {
        return bytes_.size() + (entries_.size() * sizeof(entry));
    }

    /// Keeps its memory, unless that is much.
    void clear() noexcept;

    void swap(letter_batch& other) noexcept
    {
        bytes_.swap(other.bytes_);
        entries_.swap(other.entries_);
    }

private:
    byte_buffer bytes_;
    std::vector<entry> entries_;
};

} // namespace act::nats::detail

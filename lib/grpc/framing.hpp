// gRPC's messages in a stream's bytes: a flag, a length of four bytes, and then the message.
#pragma once

#include "grpc/spare_buffers.hpp"

#include <act/grpc/message.hpp>
#include <act/rpc/detail/payload.hpp>

#include <cstddef>
#include <optional>
#include <string_view>

namespace act::grpc::detail {

inline constexpr std::size_t prefix_size = 5;

struct message_bytes {
    std::string_view bytes;
    compression chosen;
};

/// The head of the value that stands for a message above the protocols.
void write_value_head(byte_buffer& out, std::uint32_t size, compression chosen);
/// Nothing if the value is no message.
[[nodiscard]] std::optional<message_bytes> read_value(rpc::detail::reader& in) noexcept;

/// What has arrived on one stream.
class incoming_messages {
public:
    /// Throws `std::bad_alloc`.
    void append(std::string_view bytes, spare_buffers& spares);

    [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - start_; }
    [[nodiscard]] std::size_t capacity() const noexcept { return bytes_.capacity(); }
    /// Of the first message with its prefix. That of the prefix alone, until it is all there.
    [[nodiscard]] std::size_t first_size() const noexcept;
    [[nodiscard]] bool has_message() const noexcept { return size() >= first_size(); }

    /// Removes the first message, which must be whole. The value is valid until the next change, or
    /// until `inflated` changes. As `arguments`, it is inside an array. Throws what its sender is
    /// to be told if it cannot be decompressed within `max_size`.
    [[nodiscard]] rpc::value_view take(bool as_arguments, bool is_gzip, std::size_t max_size,
                                       byte_buffer& inflated);

    /// Frees the memory of the messages that were taken.
    void trim(spare_buffers& spares) noexcept;
    void clear(spare_buffers& spares) noexcept;

private:
    /// One byte always comes before the first message, as room for the head of an array.
    byte_buffer bytes_;
    std::size_t start_ = 0;
};

/// What is yet to be sent on one stream.
class outgoing_messages {
public:
    struct rules {
        std::size_t max_size;
        bool may_compress;
        /// For a message that has not chosen.
        bool prefers_to_compress;
    };

    enum class added : std::uint8_t { nothing, plain, compressed };

    /// Adds the message in `content`. Nil adds nothing, and so do arguments that are empty. If it
    /// throws, nothing was added.
    added add(rpc::detail::payload content, bool is_arguments, const rules& limits,
              spare_buffers& spares);

    [[nodiscard]] std::string_view unsent() const noexcept { return bytes_.view().substr(sent_); }
    [[nodiscard]] std::size_t capacity() const noexcept { return bytes_.capacity(); }
    void mark_sent(std::size_t count) noexcept { sent_ += count; }

    /// Has all be sent again. False if some is gone.
    [[nodiscard]] bool rewind() noexcept;
    /// Frees the memory of what was sent, if that is worth it.
    void trim(spare_buffers& spares) noexcept;
    void clear(spare_buffers& spares) noexcept;

private:
    added frame_last(std::size_t start, bool is_arguments, const rules& limits);

    byte_buffer bytes_;
    std::size_t sent_ = 0;
    /// Where the first message starts. Empty once it is gone.
    std::optional<std::size_t> first_ = 0;
};

[[nodiscard]] act::error message_too_large(std::size_t limit);

} // namespace act::grpc::detail

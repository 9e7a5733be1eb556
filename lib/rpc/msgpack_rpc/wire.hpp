#pragma once

// The shapes of MessagePack-RPC, and what two act peers add to them.

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>
#include <act/rpc/detail/encoding/packer.hpp>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <system_error>

namespace act::rpc::detail::wire {

enum class message_type : std::uint8_t { request, reply, notification };

inline constexpr std::string_view hello = "act.hello";
inline constexpr std::string_view ping = "act.ping";
inline constexpr std::string_view cancel = "act.cancel";
inline constexpr std::string_view drained = "act.drained";
inline constexpr std::string_view item = "act.item";
inline constexpr std::string_view credit = "act.credit";
inline constexpr std::string_view trace = "act.trace";
inline constexpr std::string_view request_metadata = "act.metadata";
inline constexpr std::string_view reply_metadata = "act.reply_metadata";
inline constexpr std::string_view input_item = "act.input";
inline constexpr std::string_view input_end = "act.input_end";
inline constexpr std::string_view input_credit = "act.input_credit";

/// The argument of `hello`, and its result. They differ, so that an echo is not taken for a peer.
inline constexpr int version = 1;
inline constexpr std::string_view hello_result = "act/1";

/// A stream starts with this much credit. An item costs its size plus the overhead, which bounds
/// both the bytes and the number of items that can wait at the caller.
inline constexpr std::int64_t stream_window = 1 << 20;
inline constexpr std::int64_t item_overhead = 256;
/// The most credit that a caller's stream has.
inline constexpr std::int64_t input_window = 256 << 10;

/// The most that a number or a string's head takes.
inline constexpr std::size_t longest_head = 9;

/// Writes an envelope of up to `most` bytes after one check for room. Each call has one, and
/// msgpack-cxx's packer would keep its position in memory.
class envelope_writer {
public:
    [[gnu::always_inline]] envelope_writer(byte_buffer& out, std::size_t most)
        : out_{out}, at_{out.room(most).data()}
    {
    }

    envelope_writer(const envelope_writer&) = delete;
    envelope_writer& operator=(const envelope_writer&) = delete;

    [[gnu::always_inline]] ~envelope_writer()
    {
        out_.resize(static_cast<std::size_t>(at_ - out_.data()));
    }

    [[gnu::always_inline]] void begin(unsigned elements, message_type type) noexcept
    {
        put(0x90 | elements);
        put(static_cast<unsigned>(type));
    }

    [[gnu::always_inline]] void nil() noexcept { put(0xc0); }

    [[gnu::always_inline]] void number(std::uint64_t value) noexcept
    {
        if (value > 0xffff) {
            value <= 0xffff'ffff ? put(0xce, htobe32(static_cast<std::uint32_t>(value)))
                                 : put(0xcf, htobe64(value));
        } else if (value > 0xff) {
            put(0xcd, htobe16(static_cast<std::uint16_t>(value)));
        } else {
            value > 0x7f ? put(0xcc, static_cast<std::uint8_t>(value))
                         : put(static_cast<unsigned>(value));
        }
    }

    [[gnu::always_inline]] void text(std::string_view name) noexcept
    {
        const auto size = static_cast<std::uint32_t>(name.size());
        if (size < 32) [[likely]] {
            put(0xa0 | size);
        } else if (size <= 0xff) {
            put(0xd9, static_cast<std::uint8_t>(size));
        } else {
            size <= 0xffff ? put(0xda, htobe16(static_cast<std::uint16_t>(size)))
                           : put(0xdb, htobe32(size));
        }
        at_ += name.copy(at_, name.size());
    }

private:
    [[gnu::always_inline]] void put(unsigned byte) noexcept { *at_++ = static_cast<char>(byte); }

    template <class Bits>
    [[gnu::always_inline]] void put(unsigned marker, Bits big_endian) noexcept
    {
        put(marker);
        std::memcpy(at_, &big_endian, sizeof big_endian);
        at_ += sizeof big_endian;
    }

    byte_buffer& out_;
    char* at_;
};

/// `[0, id, method, ` and then the caller packs the params, and the time if it said so.
[[gnu::always_inline]] inline void begin_request(byte_buffer& out, std::uint64_t id,
                                                 std::string_view method, bool with_time = false)
{
    envelope_writer to{out, (4 * longest_head) + method.size()};
    to.begin(with_time ? 5 : 4, message_type::request);
    to.number(id);
    to.text(method);
}

/// `[1, id, nil, ` and then the caller packs the result.
[[gnu::always_inline]] inline void begin_result(byte_buffer& out, std::uint64_t id)
{
    envelope_writer to{out, 4 * longest_head};
    to.begin(4, message_type::reply);
    to.number(id);
    to.nil();
}

/// The fifth element of a request between act peers.
[[gnu::always_inline]] inline void write_time_left(byte_buffer& out, timeout left)
{
    const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(left.duration());
    envelope_writer{out, longest_head}.number(static_cast<std::uint64_t>(microseconds.count()));
}

/// `[2, method, ` and then the caller packs the params.
inline void begin_notification(byte_buffer& out, std::string_view method)
{
    envelope_writer to{out, (3 * longest_head) + method.size()};
    to.begin(3, message_type::notification);
    to.text(method);
}

/// `[2, name, [id, ` and then the caller packs the item.
[[gnu::flatten]] inline void begin_item(byte_buffer& out, std::string_view name, std::uint64_t id)
{
    begin_notification(out, name);
    packer{out}.pack_array(2).pack(id);
}

template <class... Args>
void write_notification(byte_buffer& out, std::string_view method, const Args&... args)
{
    begin_notification(out, method);
    packer{out}.pack(std::tie(args...));
}

/// `[1, id, [0, text], nil]`. An act peer gets the kind of error as a third element.
void write_error(byte_buffer& out, std::uint64_t id, act::error error, bool with_kind,
                 std::size_t max_message);

/// The error that any peer's non-nil error value stands for, with its text.
[[nodiscard]] act::error read_error(const char* value, bool with_kind);

} // namespace act::rpc::detail::wire

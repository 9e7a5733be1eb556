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

/// Appends, by `pack(packer)`, what is known to take no more than `most` bytes. With one check for
/// room, the position can stay in a register.
template <class Pack>
[[gnu::flatten]] void pack_at_most(byte_buffer& out, std::size_t most, Pack pack)
{
    struct cursor {
        char* at;
        void write(const char* bytes, std::size_t count) noexcept
        {
            if (count != 0) {
                std::memcpy(at, bytes, count);
                at += count;
            }
        }
    } to{out.room(most).data()};
    msgpack::packer<cursor> packing{to};
    pack(packing);
    out.resize(static_cast<std::size_t>(to.at - out.data()));
}

/// The most that a number or a string's head takes.
inline constexpr std::size_t longest_head = 9;

template <class Packer>
Packer& begin(Packer& out, std::uint32_t elements, message_type type)
{
    return out.pack_array(elements).pack_uint8(static_cast<std::uint8_t>(type));
}

/// `[0, id, method, ` and then the caller packs the params, and the time if it said so.
inline void begin_request(byte_buffer& out, std::uint64_t id, std::string_view method,
                          bool with_time = false)
{
    pack_at_most(out, (4 * longest_head) + method.size(), [=](auto& to) {
        begin(to, with_time ? 5 : 4, message_type::request).pack(id).pack(method);
    });
}

/// `[1, id, nil, ` and then the caller packs the result.
inline void begin_result(byte_buffer& out, std::uint64_t id)
{
    pack_at_most(out, 4 * longest_head,
                 [=](auto& to) { begin(to, 4, message_type::reply).pack(id).pack_nil(); });
}

/// The fifth element of a request between act peers.
inline void write_time_left(byte_buffer& out, timeout left)
{
    const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(left.duration());
    pack_at_most(out, longest_head, [=](auto& to) { to.pack_int64(microseconds.count()); });
}

/// `[2, method, ` and then the caller packs the params.
inline void begin_notification(byte_buffer& out, std::string_view method)
{
    pack_at_most(out, (3 * longest_head) + method.size(),
                 [=](auto& to) { begin(to, 3, message_type::notification).pack(method); });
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

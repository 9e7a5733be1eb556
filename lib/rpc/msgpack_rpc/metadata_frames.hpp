// Metadata goes in a message of its own, right before the message that it belongs to.
#pragma once

#include <act/channel/byte_buffer.hpp>
#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/metadata.hpp>

#include <cstdint>
#include <optional>

namespace act::rpc::detail::wire {

/// No call has this id, so the answer to metadata that was sent as a request can be ignored.
inline constexpr std::uint64_t early_metadata_id = 0;

/// Until the peer is known to be `act`, it goes `as_request`: any server takes an unknown call
/// calmly, but some complain of an unknown notification.
void write_request_metadata(byte_buffer& out, const metadata& sent, bool as_request);
void write_reply_metadata(byte_buffer& out, std::uint64_t id, const metadata& sent);

struct received_metadata {
    /// Of the call that a reply's metadata is for.
    std::uint64_t id = 0;
    /// Empty if they are over the limit.
    std::optional<metadata> entries;
};

/// Params of another shape give no entries.
[[nodiscard]] received_metadata read_metadata(reader params, bool has_id);

} // namespace act::rpc::detail::wire

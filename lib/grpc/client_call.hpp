#pragma once

#include "grpc/http2_connection.hpp"
#include "grpc/trailers.hpp"

#include <act/rpc/detail/item_writer.hpp>
#include <act/rpc/detail/payload.hpp>

#include <memory>
#include <string>

namespace act::grpc::detail {

class client_connection;
class request_sink;

/// One call of a client, from its start until both its caller and nghttp2 have let go of it.
struct client_call : stream {
    client_call() = default;
    client_call(const client_call&) = delete;
    client_call& operator=(const client_call&) = delete;
    ~client_call();

    /// Has the caller's stream go into `output`, while the call is on a connection.
    void take_items_of(rpc::detail::item_writer& writer, const outgoing_messages::rules& limits);
    /// Lets the caller's writes go on if they can, or fails them if the response is over.
    void offer_room();

    /// Forgets the connection, to be sent on another. False if the server may have acted on it, or
    /// its request is no longer whole.
    [[nodiscard]] bool rewind() noexcept;

    /// Empty once the call has ended.
    any_ticket caller;
    const rpc::detail::result_reader* result = nullptr;
    std::string path;
    rpc::metadata sent_metadata;
    bool reads_items = false;
    /// What it counts for against `max_queued`.
    std::size_t queued = 0;

    /// Null unless nghttp2 has it.
    client_connection* connection = nullptr;
    /// How often a server has handed it back unread.
    int moves = 0;

    std::uint32_t http_status = 0;
    bool is_grpc = false;
    received_status status;
    /// What the items count for that the caller has yet to begin on.
    std::size_t unread = 0;
    bool has_emitted = false;

    /// The caller has written to its stream, so no layer above can send the call again.
    bool has_streamed = false;
    /// Its writer owns it.
    request_sink* sink = nullptr;
};

} // namespace act::grpc::detail

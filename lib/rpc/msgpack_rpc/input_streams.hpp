// Streams from a caller to a method. The method's side grants all credit, and none before it reads.
// So nothing is held for a call that waits or is refused, and nothing goes to a peer that does not
// know these messages.
#pragma once

#include <act/channel/multiplexer.hpp>
#include <act/rpc/detail/item_reader.hpp>
#include <act/rpc/detail/item_writer.hpp>

#include <cstdint>
#include <map>
#include <memory>

namespace act::rpc::detail {

class session;

/// The streams that this side's methods read.
class incoming_streams {
public:
    explicit incoming_streams(multiplexer& line) noexcept : line_{line}, bytes_{line.budget()} {}
    incoming_streams(const incoming_streams&) = delete;
    incoming_streams& operator=(const incoming_streams&) = delete;
    ~incoming_streams();

    /// False if `id` already has one.
    [[nodiscard]] bool open(std::uint64_t id, const std::shared_ptr<item_reader>& into);
    void take_item(std::uint64_t id, value_view item);
    /// Unless it `was_stream`, the caller says that it has none.
    void take_end(std::uint64_t id, bool was_stream);
    /// The call has been answered.
    void close(std::uint64_t id) noexcept;

private:
    struct stream {
        std::shared_ptr<item_reader> reader;
        std::int64_t credit = 0;
        /// Its part of `bytes_`.
        std::size_t charged = 0;
    };

    void grant(std::uint64_t id, stream& to);
    void recount(stream& changed) noexcept;

    multiplexer& line_;
    /// The items that wait, and the credit that is out.
    act::detail::memory_charge bytes_;
    /// Ordered, since the peer chooses the ids.
    std::map<std::uint64_t, stream> streams_;
};

/// The streams that this side's calls write.
class outgoing_streams : public std::enable_shared_from_this<outgoing_streams> {
public:
    explicit outgoing_streams(session& over) noexcept : session_{over} {}

    void open(std::uint64_t id, item_writer& from);
    void take_credit(std::uint64_t id, std::uint64_t credit);
    /// The connection's queue may have room again.
    void on_written();

    // A call's end reaches its caller only after the items before it. If the caller leaves those
    // unread, its writes would wait for ever, so they are failed from here.

    void on_item(std::uint64_t id) noexcept;
    void on_reply(std::uint64_t id, const act::error& outcome) noexcept;
    /// Calls that are still queued keep their streams, for the next connection.
    void on_close() noexcept;

private:
    class sink;

    session& session_;
    /// Each is owned by its writer.
    std::map<std::uint64_t, sink*> sinks_;
    bool waits_for_queue_ = false;
};

} // namespace act::rpc::detail

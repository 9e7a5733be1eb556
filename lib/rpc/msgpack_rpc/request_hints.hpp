#pragma once

// What a caller says of a request outside the request itself, whose shape other peers fix.

#include <act/channel/byte_buffer.hpp>
#include <act/core/detail/observation.hpp>
#include <act/rpc/detail/encoding/reader.hpp>

#include <cstdint>
#include <vector>

namespace act::rpc::detail {

using act::detail::trace_context;

/// The most calls that one hello speaks for. The peer's limits are not known, and may be small.
inline constexpr std::size_t max_calls_in_hello = 8;

/// `[2, "act.trace", [id, trace, span]]`, which goes right before its request.
void write_trace(byte_buffer& out, std::uint64_t id, const trace_context& cause);

/// A hello that is still queued. The calls behind it must have the standard shape, since the kind
/// of peer is not known, so it carries their times and traces in its own arguments.
class queued_hello {
public:
    [[nodiscard]] bool has_room() const noexcept { return room_ != 0; }

    /// Queues the bare hello. It will grow to no more than the limits of a message allow.
    void begin(byte_buffer& out, std::uint64_t id, std::size_t max_bytes, std::size_t max_items);

    void add(std::uint64_t id, time_point deadline, const trace_context& cause);

    /// Replaces the bare hello, which is the first `size` bytes of `output`.
    void finish(byte_buffer& output, std::size_t size, time_point now);

    void clear() noexcept;

private:
    struct early_call {
        std::uint64_t id;
        time_point deadline;
        trace_context cause;
    };

    std::uint64_t id_ = 0;
    std::size_t room_ = 0;
    std::vector<early_call> calls_;
};

/// What the peer has said of requests that are yet to be read.
class request_hints {
public:
    struct entry {
        std::uint64_t id = 0;
        timeout time_left;
        trace_context cause;
    };

    [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

    /// Each takes the place of what was said before. Params of another shape say nothing.
    void read_hello(reader params);
    void read_trace(reader params);

    /// What was said of request `id`, if anything.
    [[nodiscard]] entry take(std::uint64_t id);

    void clear() noexcept { entries_.clear(); }

private:
    std::vector<entry> entries_;
};

} // namespace act::rpc::detail

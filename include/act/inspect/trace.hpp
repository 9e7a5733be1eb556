#pragma once

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>
#include <act/core/token.hpp>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace act {

/// One operation, or one call to a method that answered at once.
struct trace_span {
    /// Shared by a whole chain, on whichever threads and processes.
    std::uint64_t trace = 0;
    std::uint64_t id = 0;
    /// Zero at the root of a chain.
    std::uint64_t parent = 0;
    /// The parent is in the trace of another loop.
    bool parent_is_remote = false;
    /// Its id was handed to another loop, which may have children of it.
    bool exported = false;

    /// Any bytes, since a peer may have chosen them.
    std::string label;
    /// Null for a method that answered at once.
    act::token token;
    token_kind kind = token_kind::index;
    time_point started;
    /// Empty while it is pending.
    std::optional<time_point> ended;
    /// `kind_of(error)`, or zero for success.
    errc outcome{};
};

/// What one loop has recorded.
struct trace {
    std::string name;
    /// Tells this loop from all others, in place of a thread's id.
    std::uint32_t track = 0;
    /// What the wall clock read when the loop's clock read zero.
    std::chrono::system_clock::time_point epoch;
    /// The finished ones in the order of their ends, then the pending ones.
    std::vector<trace_span> spans;
    /// Spans for which there was no room.
    std::uint64_t dropped = 0;
};

struct trace_format {
    std::string process_name = "act";
    /// Times are those of the loop's clock, which the processes of one machine share. To merge
    /// traces from several machines, give each the same recent time here, to count from. What
    /// came before it is drawn at zero, with its true start and duration as arguments.
    std::optional<std::chrono::system_clock::time_point> origin = {};
};

/// Writes the loops of this process as one JSON document in Chrome's trace format. Check `out`
/// afterwards, as with any write to a stream.
void write_chrome_trace(std::ostream& out, std::span<const trace> loops,
                        const trace_format& format = {});

inline void write_chrome_trace(std::ostream& out, const trace& loop,
                               const trace_format& format = {})
{
    write_chrome_trace(out, std::span{&loop, 1}, format);
}

} // namespace act

#pragma once

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>
#include <act/core/token.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace act {

enum class pending_state : std::uint8_t {
    waiting,  ///< For its service's answer.
    stopping, ///< It was ended early, but its handler waits for the service to let go.
    ready,    ///< It has ended, and its handler is queued.
};

struct pending_operation {
    act::token token;
    token_kind kind = token_kind::index;
    /// Any bytes, since a peer may have chosen them. Empty if it has no label.
    std::string label;
    clock::duration age{};
    /// It started before the inspector did, and `age` is the inspector's own.
    bool age_is_lower_bound = false;
    /// Not set if it has no deadline.
    timeout time_left;
    /// Null if it has none, or that one has ended.
    act::token parent;
    pending_state state = pending_state::waiting;
    /// Why it was ended early, or zero.
    errc stop_reason{};
    /// Zero outside a trace.
    std::uint64_t trace = 0;
};

struct pending_query {
    /// Leaves out those that are not known to be at least this old.
    timeout older_than = clock::duration::zero();
    /// The most operations to describe. The oldest are kept.
    std::size_t limit = 1000;
};

struct pending_list {
    /// How many fit the query, whatever its limit.
    std::size_t total = 0;
    /// Oldest first.
    std::vector<pending_operation> operations;
};

/// A count, then a line for each operation, with children under their parents. Labels are quoted
/// and escaped, so the text is safe for a terminal.
[[nodiscard]] std::string to_tree(const pending_list& listed);

} // namespace act

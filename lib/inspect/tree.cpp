// Pending operations as text.

#include "inspect/names.hpp"
#include "inspect/quoting.hpp"

#include <act/inspect/pending.hpp>

#include <algorithm>
#include <unordered_map>

namespace act {
namespace {

/// Deeper lines state their depth, so that the text grows only in step with the operations.
constexpr std::size_t deepest_indent = 16;

std::string readable(clock::duration length)
{
    const double seconds = std::chrono::duration<double>{length}.count();
    return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000)
                       : fmt::format("{:.1f} s", seconds);
}

std::string line_for(const pending_operation& shown, std::size_t depth)
{
    std::string line(2 * std::min(depth, deepest_indent), ' ');
    line += fmt::format("{} {} {}, age {}{}", shown.token, detail::name_of(shown.kind),
                        shown.label.empty() ? std::string{detail::or_unlabelled({})}
                                            : detail::quote_for_terminal(shown.label),
                        shown.age_is_lower_bound ? "at least " : "", readable(shown.age));
    if (shown.state == pending_state::stopping) {
        line += fmt::format(", {} but held by its service", detail::name_of(shown.stop_reason));
    } else if (shown.state == pending_state::ready) {
        line += ", ready for its handler";
    } else if (shown.time_left.is_finite()) {
        line += fmt::format(", {} left", readable(shown.time_left.duration()));
    } else {
        line += ", no deadline";
    }
    if (depth == 0 && shown.parent) {
        line += fmt::format(", child of {}", shown.parent);
    }
    if (depth == 0 && shown.trace != 0) {
        line += fmt::format(", trace {:016x}", shown.trace);
    }
    if (depth > deepest_indent) {
        line += fmt::format(", depth {}", depth);
    }
    return line += '\n';
}

} // namespace

std::string to_tree(const pending_list& listed)
{
    const std::vector<pending_operation>& all = listed.operations;
    std::unordered_map<token, std::size_t> row_of;
    for (std::size_t row = 0; row < all.size(); ++row) {
        row_of.emplace(all[row].token, row);
    }

    struct visit {
        std::size_t row;
        std::size_t depth;
    };
    // Both are youngest first, so that the oldest comes off the stack first.
    std::vector<visit> stack;
    std::vector<std::vector<std::size_t>> children(all.size());
    for (std::size_t row = all.size(); row-- > 0;) {
        if (const auto parent = row_of.find(all[row].parent); parent != row_of.end()) {
            children[parent->second].push_back(row);
        } else {
            stack.push_back({row, 0});
        }
    }

    std::string text =
        listed.total > all.size()
            ? fmt::format("{} pending, of which the oldest {}:\n", listed.total, all.size())
            : fmt::format("{} pending\n", listed.total);
    while (!stack.empty()) {
        const visit next = stack.back();
        stack.pop_back();
        text += line_for(all[next.row], next.depth);
        for (const std::size_t child : children[next.row]) {
            stack.push_back({child, next.depth + 1});
        }
    }
    return text;
}

} // namespace act

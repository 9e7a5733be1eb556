#include "inspect/snapshot_reader.hpp"

#include "core/tracer.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace act::detail {
namespace {

struct candidate {
    time_point started;
    /// Zero if it was not observed, which puts it before any that was.
    std::uint64_t serial;
    /// In the loop's tables.
    std::size_t place;
    const record* pending;

    bool operator<(const candidate& other) const noexcept
    {
        return std::tie(started, serial, place) <
               std::tie(other.started, other.serial, other.place);
    }
};

pending_state state_of(const record& pending) noexcept
{
    if (pending.phase == phase::ready) {
        return pending_state::ready;
    }
    return pending.is_stopped() ? pending_state::stopping : pending_state::waiting;
}

} // namespace

pending_list snapshot_reader::list(time_point now, const filter& wanted, std::size_t limit) const
{
    const tracer& tables = tracer::of(loop_);
    pending_list listed;
    std::vector<candidate> oldest; // A heap, with the youngest on top.
    tables.for_each_pending([&](const record& each) {
        const time_point started = start_of(each);
        if (!wanted(started)) {
            return;
        }
        const observation* const seen = each.observed();
        const candidate found{started, seen != nullptr ? seen->serial : 0, listed.total++, &each};
        if (oldest.size() < limit) {
            oldest.push_back(found);
            std::push_heap(oldest.begin(), oldest.end());
        } else if (limit != 0 && found < oldest.front()) {
            std::pop_heap(oldest.begin(), oldest.end());
            oldest.back() = found;
            std::push_heap(oldest.begin(), oldest.end());
        }
    });
    if (oldest.empty()) {
        return listed;
    }
    std::sort_heap(oldest.begin(), oldest.end());

    std::unordered_map<const record*, std::size_t> row_of;
    for (const candidate& kept : oldest) {
        row_of.emplace(kept.pending, listed.operations.size());
        listed.operations.push_back(describe(*kept.pending, now));
    }
    // A second pass fills in the parents, from their lists of children.
    tables.for_each_pending([&](const record& parent) {
        if (parent.side_record != nullptr) {
            parent.side_record->children.for_each([&](const side_record& child) {
                if (const auto row = row_of.find(&child.owner); row != row_of.end()) {
                    listed.operations[row->second].parent = parent.token;
                }
            });
        }
    });
    return listed;
}

std::optional<time_point> snapshot_reader::earliest_start(const filter& wanted) const
{
    std::optional<time_point> earliest;
    tracer::of(loop_).for_each_pending([&](const record& each) {
        if (const time_point started = start_of(each); wanted(started)) {
            earliest = std::min(started, earliest.value_or(started));
        }
    });
    return earliest;
}

time_point snapshot_reader::start_of(const record& pending) const noexcept
{
    const observation* const seen = pending.observed();
    return seen != nullptr ? seen->started : since_;
}

pending_operation snapshot_reader::describe(const record& pending, time_point now) const
{
    pending_operation described;
    described.token = pending.token;
    described.kind = pending.typed().token_is;
    described.age = now - start_of(pending);
    described.time_left = tracer::of(loop_).time_left(pending);
    described.state = state_of(pending);
    described.stop_reason = pending.stop_reason();
    if (const observation* const seen = pending.observed()) {
        described.label = seen->name.to_string();
        described.trace = seen->own.trace;
    } else {
        described.label = pending.side_record != nullptr ? pending.side_record->label.text() : "";
        described.age_is_lower_bound = true;
    }
    return described;
}

} // namespace act::detail

#include <act/inspect/inspector.hpp>

#include "core/tracer.hpp"
#include "inspect/label_table.hpp"
#include "inspect/snapshot_reader.hpp"
#include "inspect/span_ring.hpp"
#include "inspect/watchdog.hpp"

#include <optional>
#include <stdexcept>

namespace act {

class inspector::state final : public detail::observer {
public:
    state(const issuer& watched, const inspector_options& chosen)
        : operations{watched},
          loop{operations.loop()},
          name{chosen.name},
          ring{loop, chosen.trace_capacity}
    {
        if (loop.observer() != nullptr) {
            throw std::logic_error{"this loop already has an act::inspector"};
        }
        if (chosen.metrics) {
            labels.emplace(chosen.max_labels);
        }
        detail::tracer::of(loop).set_observer(this);
    }

    state(const state&) = delete;
    state& operator=(const state&) = delete;
    ~state() { detail::tracer::of(loop).set_observer(nullptr); }

    [[nodiscard]] bool keeps_history() const noexcept override { return ring.is_on() || labels; }

    void began(detail::observation& fresh, const detail::trace_context& cause) noexcept override
    {
        fresh.started = loop.now();
        if (ring.is_on()) {
            ring.open(loop, fresh, cause);
        } else {
            fresh.own = cause;
        }
        if (watchdog && loop.stats().pending != 0) {
            watchdog->on_start(fresh.started);
        }
    }

    void ended(const detail::observation& seen, const detail::record* operation,
               act::error outcome) noexcept override
    {
        if (!keeps_history()) {
            return;
        }
        const time_point now = loop.now();
        if (seen.failed_as != errc{}) {
            outcome = seen.failed_as;
        }
        const errc kind = outcome ? kind_of(outcome) : errc{};
        if (ring.is_on()) {
            ring.close(seen, operation, now, kind);
        }
        if (labels) {
            labels->add(seen, kind, now - seen.started);
        }
    }

    void fell_idle() noexcept override
    {
        if (watchdog) {
            watchdog->on_idle();
        }
    }

    detail::snapshot_reader operations;
    const issuer& loop;
    std::string name;
    detail::span_ring ring;
    std::optional<detail::label_table> labels;
    std::shared_ptr<detail::watchdog> watchdog;
};

inspector::inspector(const issuer& loop, const inspector_options& chosen)
    : state_{std::make_unique<state>(loop, chosen)}
{
}

inspector::~inspector() = default;

pending_list inspector::pending(const pending_query& query) const
{
    const time_point now = state_->loop.now();
    const timeout age = query.older_than.is_set() ? query.older_than : clock::duration::zero();
    return state_->operations.list(
        now, [&](time_point started) { return age.after(started) <= now; }, query.limit);
}

void inspector::watch(timeout age, detail::unique_function<void(const pending_list&)> report)
{
    state_->watchdog = age.is_finite() ? std::make_shared<detail::watchdog>(state_->operations, age,
                                                                            std::move(report))
                                       : nullptr;
}

trace inspector::trace() const
{
    act::trace recorded = state_->ring.read(state_->loop);
    recorded.name = state_->name;
    return recorded;
}

metrics inspector::metrics() const
{
    const statistics counts = state_->loop.stats();
    act::metrics counted;
    counted.pending = state_->loop.is_closed() ? 0 : counts.pending;
    counted.stale = counts.stale;
    counted.shed = counts.shed;
    counted.bytes_in_use = counts.bytes_in_use;
    if (state_->labels) {
        counted.by_label = state_->labels->read();
    }
    return counted;
}

} // namespace act

#include <act/core/detail/dispatcher.hpp>

#include "core/cancellation.hpp"
#include "core/reclaimer.hpp"
#include "core/tracer.hpp"

#include <algorithm>
#include <new>

namespace act::detail {
namespace {

// A start that is refused needs a slot too, so the headroom ends well before the table does.
std::uint64_t hard_limit_of(const limits& bounds) noexcept
{
    constexpr std::size_t most = (std::size_t{1} << slot_table::slot_bits) / 16 * 15;
    return bounds.max_pending +
           std::min(bounds.headroom, most - std::min(most, bounds.max_pending));
}

} // namespace

dispatcher::dispatcher(driver& outside, const limits& bounds)
    : scheduler{outside},
      operation_table{outside.random_bits()},
      fast_path_limit_{bounds.max_pending},
      max_pending_{bounds.max_pending},
      hard_limit_{hard_limit_of(bounds)},
      cancellation_{std::make_unique<detail::cancellation>(*this)},
      tracer_{std::make_unique<detail::tracer>(*this)},
      reclaimer_{std::make_unique<reclaimer>(*this)},
      inbox_{outside}
{
}

dispatcher::~dispatcher() = default;

statistics dispatcher::stats() const noexcept
{
    statistics current = counts_;
    current.started = started_;
    current.finished = finished_;
    current.pending = pending();
    return current;
}

bool dispatcher::has_ready_work() const noexcept
{
    return has_ready_tasks() || !inbox_.empty();
}

void dispatcher::set_observer(detail::observer* watching) noexcept
{
    observer_ = is_closed() ? nullptr : watching;
    update_fast_path_limit();
}

void dispatcher::release_spare_memory() noexcept
{
    // Once the loop is closed, other threads use its pool. A cancel under way points to records.
    if (is_closed()) {
        return;
    }
    check_thread();
    if (cancellation_->is_notifying() || cancellation_->has_unnotified()) {
        return;
    }
    cancellation_->release_spare_memory();
    try {
        slots().release_spare_memory();
        pool().release_spare_memory();
        pointers().release_spare_memory();
    } catch (const std::bad_alloc&) {
        return; // Each allocates before it changes anything.
    }
}

void dispatcher::shutdown() noexcept
{
    if (is_shut_down()) {
        return;
    }
    check_thread();
    collect();
    mark_shut_down();
    fast_path_limit_ = max_pending_ = 0;
    const auto end = [this](record& target) { cancellation_->stop(target, errc::shut_down); };
    slots().for_each_in_use(end);
    pointers().for_each(end);
    cancellation_->notify();
    shutdown_signal_.notify_all();
    push_ready(at_shutdown());
    request_turn();
}

void dispatcher::close() noexcept
{
    if (is_closed()) {
        return;
    }
    check_thread();
    mark_closed();
    observer_ = nullptr;
    shutdown_signal_.notify_all();
    scopes_.clear();
    cancellation_->clear();
    reclaimer_->release_pointer_records();
    while (!at_close().empty()) {
        task& last = at_close().pop_front();
        last.ops->run(*this, last);
    }
    // A handler that destroys its own loop is still running, so its turn does the rest.
    if (!turn_is_on_this_thread()) {
        reclaimer_->destroy_handlers();
    }
}

} // namespace act::detail

#include <act/proactor/combinators.hpp>
#include <act/reduce/detail/sliced_run.hpp>

#include <algorithm>
#include <utility>

namespace act::reduce::detail {

sliced_run::sliced_run(std::size_t objects, std::size_t most_slices)
    : slices_(std::clamp<std::size_t>(objects, 1, most_slices)),
      shortest_slice_{objects / slices_.size()},
      longer_slices_{objects % slices_.size()}
{
}

void sliced_run::start(std::unique_ptr<sliced_run> run, any_ticket work,
                       act::detail::job_queue& pool, group_ref owner)
{
    work.hold(); // The threads read objects that the caller may change once its handler runs.
    const options as_child{.parent = work.token(), .group = owner};
    sliced_run& self = *run; // The handler owns it, and outlives every child.
    auto take_slices = [&self](const std::stop_token& stop) { self.take_slices(stop); };
    using job = act::detail::function_job<void, decltype(take_slices)>;
    const initiator& loop = pool.handle().loop();
    async_all<void>(
        loop, std::min(pool.thread_count(), self.slice_count()),
        [&](std::size_t /*index*/, child_tag<void> child) {
            loop.async<void>(std::move(child), [&](ticket<void> part) {
                pool.push<job>(std::move(part), decltype(take_slices){take_slices});
            });
        },
        loop.by_index(
            [run = std::move(run),
             work = std::move(work)](const event<std::vector<event<void>>>& done) mutable {
                run->answer(std::move(work), done.error);
            },
            as_child));
}

std::size_t sliced_run::start_of(std::size_t slice) const noexcept
{
    return (slice * shortest_slice_) + std::min(slice, longer_slices_);
}

void sliced_run::take_slices(const std::stop_token& stop) noexcept
{
    // It is read before every object, which takes half the instructions that the token would.
    std::atomic<bool> stopped = false;
    const std::stop_callback on_stop{stop, [&stopped] { stopped = true; }};
    const auto take = [this] { return next_.fetch_add(1, std::memory_order_relaxed); };
    for (std::size_t slice = take(); slice < slice_count(); slice = take()) {
        try {
            if (!evaluate(slice, start_of(slice), start_of(slice + 1), stopped)) {
                return;
            }
        } catch (...) {
            // Earlier slices run on, so the failure that is reported is always the same one.
            slices_[slice].thrown = std::current_exception();
            stop_handing_out();
        }
        slices_[slice].evaluated.store(true, std::memory_order_release);
        merge_evaluated();
    }
}

// One thread merges at a time. The others count a request for it, and go on to their next slice.
void sliced_run::merge_evaluated() noexcept
{
    if (merge_requests_.fetch_add(1, std::memory_order_acq_rel) != 0) {
        return;
    }
    for (std::size_t seen = 1; seen != 0;
         seen = merge_requests_.fetch_sub(seen, std::memory_order_acq_rel) - seen) {
        while (!earliest_failure_ && merged_ < slice_count() &&
               slices_[merged_].evaluated.load(std::memory_order_acquire)) {
            merge_next();
        }
    }
}

void sliced_run::merge_next() noexcept
{
    if (slices_[merged_].thrown) {
        earliest_failure_ = slices_[merged_].thrown;
        return;
    }
    try {
        if (merged_ != 0) {
            merge(merged_);
        }
        ++merged_;
    } catch (...) {
        earliest_failure_ = std::current_exception();
        stop_handing_out();
    }
}

void sliced_run::stop_handing_out() noexcept
{
    next_.store(slice_count(), std::memory_order_relaxed);
}

// A child may have been refused or cancelled, while the others still did every slice.
void sliced_run::answer(any_ticket work, act::error error)
{
    if (merged_ == slice_count()) {
        complete(std::move(work));
    } else {
        std::move(work).fail(earliest_failure_ ? to_error(earliest_failure_) : error);
    }
}

} // namespace act::reduce::detail

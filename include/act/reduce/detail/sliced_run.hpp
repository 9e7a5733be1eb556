#pragma once

#include <act/services/thread_pool.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <stop_token>
#include <vector>

namespace act::reduce::detail {

/// One run over one partition, on a pool's threads.
///
/// The slices and their merge order depend only on the counts of objects and slices.
/// Timing decides only which thread takes a slice, so the load is even and yet the result repeats.
class sliced_run {
public:
    sliced_run(const sliced_run&) = delete;
    sliced_run& operator=(const sliced_run&) = delete;
    virtual ~sliced_run() = default;

    /// Starts one child of `work` for each thread, and answers once they have all ended.
    static void start(std::unique_ptr<sliced_run> run, any_ticket work,
                      act::detail::job_queue& pool, group_ref owner);

protected:
    /// An empty partition still has one slice, whose accumulator is the result.
    sliced_run(std::size_t objects, std::size_t most_slices);

    [[nodiscard]] std::size_t slice_count() const noexcept { return slices_.size(); }

private:
    struct progress {
        std::atomic<bool> evaluated = false;
        std::exception_ptr thrown;
    };

    /// Fills that slice's accumulator from the objects in [first, last). False if it was stopped.
    virtual bool evaluate(std::size_t slice, std::size_t first, std::size_t last,
                          const std::atomic<bool>& stopped) = 0;
    /// Merges that slice's accumulator into the first.
    virtual void merge(std::size_t slice) = 0;
    virtual void complete(any_ticket work) = 0;

    [[nodiscard]] std::size_t start_of(std::size_t slice) const noexcept;
    void take_slices(const std::stop_token& stop) noexcept;
    void merge_evaluated() noexcept;
    void merge_next() noexcept;
    void stop_handing_out() noexcept;
    void answer(any_ticket work, act::error error);

    std::vector<progress> slices_;
    std::size_t shortest_slice_;
    std::size_t longer_slices_;

    alignas(64) std::atomic<std::size_t> next_ = 0;
    /// Slices that have ended since the merging thread last looked. Zero if no thread is merging.
    std::atomic<std::size_t> merge_requests_ = 0;
    /// These two belong to the merging thread.
    std::size_t merged_ = 0;
    std::exception_ptr earliest_failure_;
};

} // namespace act::reduce::detail

#include "rpc/admission/server_load.hpp"

#include "rpc/share.hpp"

#include <algorithm>

namespace act::rpc::detail {
namespace {

constexpr std::chrono::milliseconds shedding_interval{100};
constexpr std::chrono::seconds contention_interval{1};
/// Connections give up their buffers within one of these.
constexpr std::chrono::milliseconds tidying_period{700};

} // namespace

server_load::server_load(const initiator& loop, std::size_t max_concurrent,
                         std::shared_ptr<act::detail::memory_budget> budget)
    : loop_{loop},
      scheduler_{std::make_shared<call_scheduler>(loop)},
      max_concurrent_{max_concurrent},
      budget_{std::move(budget)},
      tidying_{loop, [this] { tidy(); }},
      shutdown_{loop, [this] { settle(); }}
{
    shutdown_.at_shutdown();
}

bool server_load::has_room_for(const peer_work& from) noexcept
{
    if (!is_within_share(from.calls, running_, max_concurrent_)) [[unlikely]] {
        const bool is_full = running_ >= max_concurrent_;
        if (is_full && !is_heavy(from)) {
            contended_until_ = scheduler_->now() + contention_interval;
        }
        if (is_full || scheduler_->now() < contended_until_) {
            return false;
        }
    }
    return is_within_share(from.calls, running_, running_ + loop_.room());
}

void server_load::end_when_returned(const std::shared_ptr<peer_work>& from, const call_work& ended)
{
    try {
        (unreturned_ ? *unreturned_ : unreturned_.emplace()).push_back({from, ended});
    } catch (const std::bad_alloc&) {
        end(*from, ended);
    }
}

void server_load::collect_some(std::size_t count) noexcept
{
    for (count = std::min(count, unreturned_->size()); count != 0; --count) {
        const unreturned next = std::move(unreturned_->front());
        unreturned_->pop_front();
        loop_.has_index_token(next.work.operation) ? end_when_returned(next.from, next.work)
                                                   : end(*next.from, next.work);
    }
    if (unreturned_->empty()) {
        unreturned_.reset();
    }
}

bool server_load::collect_all() noexcept
{
    constexpr std::size_t most = 32'768;
    if (!unreturned_ || scheduler_->now() < next_collection_) {
        return false;
    }
    // That keeps it to a few per cent of the loop's time.
    next_collection_ =
        scheduler_->now() + (std::min(most, unreturned_->size()) * std::chrono::microseconds{1});
    collect_some(most);
    return true;
}

void server_load::note_shed(timeout time, const method_load& load) noexcept
{
    const time_point now = scheduler_->now();
    shed_time_ = now < shedding_until_ ? std::max(shed_time_, time.duration()) : time.duration();
    // Long calls are refused far apart, even under a steady overload.
    shedding_until_ = now + shedding_interval + (16 * std::max(load.cost, load.latency.per_call()));
}

void server_load::note_activity() noexcept
{
    if (!budget_ || is_settled_) {
        return;
    }
    report_bytes(budget_->used_here());
    quiet_periods_ = 0;
    // Even a small budget is tidied when it is tight, as a peer that is not being read makes no
    // call that would find the returned tickets.
    if (!tidying_.is_set() && (budget_->has_been_large() || budget_->is_tight())) [[unlikely]] {
        tidying_.after(tidying_period);
    }
}

void server_load::tidy() noexcept
{
    collect_returned(std::size_t{1} << 20);
    report_bytes(budget_->used_here());
    if (budget_->has_shrunk()) {
        loop_.release_spare_memory();
        budget_->return_freed_memory();
    }
    // Tickets that are still out are waited for, but not for ever.
    if (++quiet_periods_ < (unreturned_ ? 100 : 2)) {
        tidying_.after(tidying_period);
    }
}

void server_load::settle() noexcept
{
    if (tidying_.is_set()) {
        tidy();
    }
    tidying_.cancel();
    scheduler_->stop_watching();
    report_bytes(0);
    is_settled_ = true;
}

void server_load::report_bytes(std::size_t bytes) noexcept
{
    loop_.count_bytes(static_cast<std::int64_t>(bytes - std::exchange(reported_bytes_, bytes)));
}

} // namespace act::rpc::detail

#include "rpc/job_shares.hpp"

#include "rpc/share.hpp"

#include <algorithm>

namespace act::rpc::detail {

bool job_shares::consumer::has_room_for_results() const noexcept
{
    // Two jobs may start together, and each result both adds to a holding and shrinks the share.
    constexpr std::size_t results_ahead = 6;
    return outcomes == 0 || bytes.has_room(results_ahead * last_growth);
}

std::shared_ptr<job_shares::consumer> job_shares::find(identity who, const protocol& source) const
{
    const auto found = consumers_.find(who);
    return found != consumers_.end() ? found->second
                                     : std::make_shared<consumer>(std::move(who), source.budget());
}

std::string_view job_shares::refusal(const consumer& asking, std::size_t bytes) const
{
    if (!is_within_share(asking.jobs.size(), jobs_, max_jobs_)) {
        return "the queue is full";
    }
    return asking.bytes.has_room(bytes) && asking.has_room_for_results()
               ? ""
               : "this consumer has its share of the memory";
}

bool job_shares::holds_little(const consumer& asking) const
{
    const auto& budget = asking.bytes.budget();
    return is_modest(asking.jobs.size(), reserve_of(max_jobs_)) &&
           (!budget || is_modest(asking.bytes.size(), reserve_of(budget->limit())));
}

std::optional<std::uint64_t>
job_shares::find_newest(const std::function<bool(std::uint64_t)>& fits) const
{
    std::optional<std::uint64_t> newest;
    for (const auto& [name, each] : consumers_) {
        if (const std::uint64_t last = *each->jobs.rbegin(); last > newest && fits(last)) {
            newest = last;
        }
    }
    return newest;
}

job_shares::place job_shares::add(std::shared_ptr<consumer> owner, std::uint64_t number,
                                  std::size_t bytes)
{
    owner->jobs.insert(owner->jobs.end(), number);
    consumers_.try_emplace(owner->name, owner);
    put_in_line(owner);
    owner->bytes.add(bytes);
    ++jobs_;
    return {.owner = std::move(owner), .number = number, .bytes = bytes};
}

bool job_shares::keep_outcome(place& held, std::size_t bytes) noexcept
{
    if (!held.owner) {
        return true;
    }
    consumer& owner = *held.owner;
    const std::size_t growth = bytes - std::min(bytes, held.bytes);
    const bool is_alone = ++owner.outcomes == 1;
    held.has_outcome = true;
    // The work has been done, so a result may go beyond the share while the server has memory to
    // spare, or if it is the only one that its consumer has to take.
    owner.last_growth = growth;
    if (growth != 0 && !owner.bytes.has_room(growth) &&
        (is_alone ? owner.bytes.budget()->is_exceeded() : owner.bytes.budget()->is_tight())) {
        return false;
    }
    owner.bytes.resize(owner.bytes.size() - std::exchange(held.bytes, bytes) + bytes);
    return true;
}

void job_shares::remove(place& held)
{
    const std::shared_ptr<consumer> owner = std::move(held.owner);
    --jobs_;
    owner->jobs.erase(held.number);
    owner->bytes.remove(held.bytes);
    owner->outcomes -= held.has_outcome ? 1U : 0U;
    if (owner->jobs.empty()) {
        consumers_.erase(owner->name);
    } else if (*owner->jobs.rbegin() >= owner->first_waiting) {
        put_in_line(owner);
    }
}

std::optional<std::uint64_t> job_shares::next_to_start()
{
    while (!line_.empty()) {
        const std::shared_ptr<consumer> next = std::move(line_.front());
        line_.pop_front();
        next->is_in_line = false;
        const auto first = next->jobs.lower_bound(next->first_waiting);
        if (first != next->jobs.end() && next->has_room_for_results()) {
            next->first_waiting = *first + 1;
            if (*first != *next->jobs.rbegin()) {
                put_in_line(next);
            }
            return *first;
        }
    }
    return std::nullopt;
}

void job_shares::put_in_line(const std::shared_ptr<consumer>& waiting)
{
    if (!waiting->is_in_line) {
        line_.push_back(waiting);
        waiting->is_in_line = true;
    }
}

} // namespace act::rpc::detail

#include "nats/gap_finder.hpp"

#include <algorithm>
#include <utility>

namespace act::nats::detail {

std::uint64_t gap_finder::on_numbered(std::string_view publisher, std::uint64_t started,
                                      std::uint64_t sequence)
{
    is_in_outage_ = false;
    auto found = publishers_.find(publisher);
    if (found == publishers_.end()) {
        // A publisher that crashes sends no end, so the table has a limit.
        constexpr std::uint64_t most = 4096;
        if (publishers_.size() == most) {
            const auto oldest = std::ranges::min_element(
                publishers_, {}, [](const auto& each) { return each.second.last_heard; });
            owed_since_ = std::max(owed_since_, oldest->second.started);
            publishers_.erase(oldest);
        }
        const std::uint64_t first = started > owed_since_ ? 0 : sequence;
        found = publishers_.emplace(publisher, publisher_state{first, 0, started}).first;
    }
    const std::uint64_t expected = found->second.next;
    // After the largest number, `sequence + 1` wraps.
    found->second = {std::max({expected, sequence, sequence + 1}), ++heard_, started};
    const std::uint64_t gap = sequence - std::min(sequence, expected);
    return std::exchange(has_guessed_, false) && gap != 0 ? gap - 1 : gap;
}

void gap_finder::on_unnumbered() noexcept
{
    is_in_outage_ = false;
    has_unnumbered_ = true;
    has_guessed_ = false;
}

bool gap_finder::on_end(std::string_view publisher)
{
    publishers_.erase(std::string{publisher});
    return publishers_.empty() && !has_unnumbered_;
}

std::uint64_t gap_finder::on_dropped_unseen(std::uint64_t count) const noexcept
{
    return has_unnumbered_ || publishers_.empty() ? count : 0;
}

std::uint64_t gap_finder::on_outage() noexcept
{
    has_guessed_ = !has_unnumbered_ && publishers_.empty();
    return std::exchange(is_in_outage_, true) ? 0 : on_dropped_unseen(1);
}

} // namespace act::nats::detail

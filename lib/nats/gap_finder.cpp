#include "nats/gap_finder.hpp"

#include <algorithm>
#include <utility>

namespace act::nats::detail {

std::uint64_t gap_finder::on_numbered(std::string_view publisher, std::uint64_t sequence)
{
    is_in_outage_ = false;
    auto found = publishers_.find(publisher);
    if (found == publishers_.end()) {
        // Those that die never say so.
        constexpr std::uint64_t most = 4096;
        if (publishers_.size() == most) {
            publishers_.erase(std::ranges::min_element(
                publishers_, {}, [](const auto& each) { return each.second.last_heard; }));
        }
        found = publishers_.emplace(publisher, publisher_state{sequence, 0}).first;
    }
    const std::uint64_t expected = found->second.next;
    found->second = {std::max(expected, sequence + 1), ++heard_};
    const std::uint64_t gap = sequence - std::min(sequence, expected);
    const std::uint64_t known = std::min(gap, reported_);
    reported_ -= known;
    return gap - known;
}

void gap_finder::on_unnumbered() noexcept
{
    is_in_outage_ = false;
    has_unnumbered_ = true;
}

bool gap_finder::on_end(std::string_view publisher)
{
    publishers_.erase(std::string{publisher});
    return publishers_.empty() && !has_unnumbered_;
}

std::uint64_t gap_finder::on_dropped(std::uint64_t count) noexcept
{
    reported_ += publishers_.empty() ? 0 : count;
    return count;
}

std::uint64_t gap_finder::on_outage() noexcept
{
    const bool is_new = !std::exchange(is_in_outage_, true);
    return is_new && (has_unnumbered_ || publishers_.empty()) ? 1 : 0;
}

} // namespace act::nats::detail

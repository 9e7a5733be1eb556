#include "tally.hpp"

#include <fmt/format.h>

#include <functional>
#include <utility>

namespace simulation {

void tally::count(std::string_view subject, std::string_view outcome, std::uint64_t times)
{
    if (times != 0) {
        counts_[subject][outcome] += times;
    }
}

void tally::note(std::initializer_list<std::uint64_t> facts)
{
    facts_.insert(facts_.end(), facts);
}

void tally::end_run()
{
    facts_.push_back(digest_);
    digest_ = std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(facts_.data()), facts_.size() * sizeof(std::uint64_t)});
    facts_.clear();
}

void tally::print() const
{
    for (const auto& [subject, outcomes] : counts_) {
        fmt::print("{}", subject);
        char separator = ':';
        for (const auto& [outcome, times] : outcomes) {
            fmt::print("{} {} {}", std::exchange(separator, ','), times, outcome);
        }
        fmt::print("\n");
    }
    fmt::print("digest {:016x}\n", digest_);
}

} // namespace simulation

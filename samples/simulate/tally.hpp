#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

namespace simulation {

/// What happened in one or more runs: how often, and a digest of exactly when and in what order.
class tally {
public:
    /// Both names are literals.
    void count(std::string_view subject, std::string_view outcome, std::uint64_t times = 1);

    void note(std::initializer_list<std::uint64_t> facts);

    /// Folds what was noted into the digest.
    void end_run();

    /// A line for each subject, and then the digest.
    void print() const;

private:
    std::map<std::string_view, std::map<std::string_view, std::uint64_t>> counts_;
    std::vector<std::uint64_t> facts_;
    std::uint64_t digest_ = 0;
};

} // namespace simulation

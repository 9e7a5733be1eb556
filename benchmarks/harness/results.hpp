#pragma once

#include "harness/suite.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// A contender's figures, one for each round.
struct series {
    std::string name;
    bool is_act;
    std::vector<double> rounds;
    std::optional<double> limit;

    [[nodiscard]] double median() const;
    [[nodiscard]] bool within_limit(unit of) const;
};

struct comparison {
    std::string act;
    std::string peer;
    double times; ///< The median ratio in a round, turned so that above 1 act is ahead.
    std::optional<double> target;

    [[nodiscard]] bool meets_target() const { return !target || times >= *target; }
};

struct case_result {
    std::string name;
    std::string description;
    bench::unit unit;
    std::vector<series> contenders;
    std::vector<comparison> comparisons;
};

/// Sets what the contenders measured, of one aspect of a case, against each other and its targets.
case_result judge(const benchmark_case& subject, std::size_t aspect,
                  std::vector<series> contenders);

} // namespace bench

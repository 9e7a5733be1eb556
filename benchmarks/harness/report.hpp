#pragma once

#include "harness/results.hpp"
#include "harness/runner.hpp"

#include <span>
#include <string>
#include <string_view>

namespace bench {

std::string as_table(std::string_view suite_name, const case_result& result);

std::string as_json(std::string_view suite_name, schedule plan,
                    std::span<const case_result> results);

} // namespace bench

#pragma once

#include "harness/runner.hpp"

#include <optional>
#include <string>
#include <vector>

namespace bench {

struct settings {
    schedule plan{.rounds = 5, .length = seconds{0.15}};
    std::vector<std::string> filters;
    std::optional<std::string> json_file;
    bool list = false;
};

/// Returns nothing if the user asked for help, which it prints. Throws on a bad flag.
std::optional<settings> parse_command_line(int argc, const char* const* argv);

} // namespace bench

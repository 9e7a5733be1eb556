// An input as a conversation, so that the fuzzer chooses the splits and what happens between them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace act::fuzz {

struct step {
    /// What arrives in one read.
    std::string bytes;
    /// What happens next. Each target has its own letters, and ignores the rest.
    char action = ' ';
};

/// In `input`, `%%` ends a step, and the byte after it is that step's action. `@0`, `@1` and so on
/// stand for `secrets`, which a fuzzer could not guess.
inline std::vector<step> read_script(std::string_view input,
                                     const std::vector<std::string>& secrets = {})
{
    std::vector<step> steps(1);
    while (!input.empty()) {
        const auto secret = static_cast<std::size_t>(input.size() > 1 ? input[1] - '0' : -1);
        if (input.size() > 2 && input.starts_with("%%")) {
            steps.back().action = input[2];
            steps.emplace_back();
            input.remove_prefix(3);
        } else if (input.starts_with('@') && secret < secrets.size()) {
            steps.back().bytes += secrets[secret];
            input.remove_prefix(2);
        } else {
            const std::size_t plain = std::min(input.find_first_of("%@", 1), input.size());
            steps.back().bytes += input.substr(0, plain);
            input.remove_prefix(plain);
        }
    }
    return steps;
}

} // namespace act::fuzz

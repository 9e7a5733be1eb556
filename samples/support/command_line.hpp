// Flags, --help and one-line errors for the samples.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace sample {

/// Binds flags to variables, whose present values are the defaults:
///
///     std::uint16_t port = 0;
///     return sample::command_line{"server", "Answers calls."}
///         .option("port", "Port to listen on, or 0 for any", port)
///         .run(argc, argv, [&] { serve(port); });
class command_line {
public:
    command_line(std::string program, std::string summary);

    /// `--name`, which takes no value.
    command_line& flag(std::string name, std::string help, bool& target);

    /// `--name TEXT`.
    command_line& option(std::string name, std::string help, std::string& target);

    /// `--name TEXT`, which must be given.
    command_line& required(std::string name, std::string help, std::string& target);

    /// `--name N`, a whole number from `least` to `most`.
    template <std::integral Number>
    command_line& option(std::string name, std::string help, Number& target,
                         std::type_identity_t<Number> least = 0,
                         std::type_identity_t<Number> most = std::numeric_limits<Number>::max())
    {
        return number(std::move(name), std::move(help), std::to_string(target),
                      static_cast<std::uint64_t>(least), static_cast<std::uint64_t>(most),
                      [&target](std::uint64_t value) { target = static_cast<Number>(value); });
    }

    /// The next argument that is not a flag, which must be given.
    command_line& positional(std::string name, std::string& target);

    /// All the other arguments that are not flags, of which there must be at least one.
    command_line& positionals(std::string name, std::vector<std::string>& target);

    /// Reads the flags, calls `body` and returns the exit status: 0 if it returns or after --help,
    /// 1 if it throws, and 2 for bad flags. A failure is one line on stderr.
    int run(int argc, const char* const* argv, const std::function<void()>& body) const;

private:
    struct entry {
        std::string name;
        std::string help;
        std::string placeholder;             ///< Empty if the flag takes no value.
        std::optional<std::string> fallback; ///< None if the flag is required.
        std::function<void(const std::string&)> assign;
    };

    struct operand {
        std::string name;
        bool repeats;
        std::function<void(const std::string&)> assign;
    };

    command_line& number(std::string name, std::string help, std::string fallback,
                         std::uint64_t least, std::uint64_t most,
                         std::function<void(std::uint64_t)> assign);

    /// Returns false if it printed the help instead.
    bool parse(int argc, const char* const* argv) const;
    void assign_operands(const std::vector<std::string>& given) const;

    std::string program_;
    std::string summary_;
    std::vector<entry> entries_;
    std::vector<operand> operands_;
};

} // namespace sample

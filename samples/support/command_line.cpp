#include "support/command_line.hpp"

#include <cxxopts.hpp>
#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace sample {

command_line::command_line(std::string program, std::string summary)
    : program_{std::move(program)}, summary_{std::move(summary)}
{
}

command_line& command_line::flag(std::string name, std::string help, bool& target)
{
    entries_.push_back(
        {std::move(name), std::move(help), "", "",
         [&target](const std::string& text) { cxxopts::values::parse_value(text, target); }});
    return *this;
}

command_line& command_line::option(std::string name, std::string help, std::string& target)
{
    entries_.push_back({std::move(name), std::move(help), "TEXT", target,
                        [&target](const std::string& text) { target = text; }});
    return *this;
}

command_line& command_line::required(std::string name, std::string help, std::string& target)
{
    option(std::move(name), std::move(help) + " (required)", target);
    entries_.back().fallback.reset();
    return *this;
}

command_line& command_line::positional(std::string name, std::string& target)
{
    operands_.push_back(
        {std::move(name), false, [&target](const std::string& text) { target = text; }});
    return *this;
}

command_line& command_line::positionals(std::string name, std::vector<std::string>& target)
{
    operands_.push_back(
        {std::move(name), true, [&target](const std::string& text) { target.push_back(text); }});
    return *this;
}

command_line& command_line::number(std::string name, std::string help, std::string fallback,
                                   std::uint64_t least, std::uint64_t most,
                                   std::function<void(std::uint64_t)> assign)
{
    // cxxopts misses some overflows: it would read port 99999 as 34463.
    auto convert = [name, least, most, assign = std::move(assign)](const std::string& text) {
        std::uint64_t value = 0;
        const char* const end = text.data() + text.size();
        const auto [stop, error] = std::from_chars(text.data(), end, value);
        if (error != std::errc{} || stop != end || value < least || value > most) {
            throw std::invalid_argument{fmt::format("--{} takes a number from {} to {}, not '{}'",
                                                    name, least, most, text)};
        }
        assign(value);
    };
    entries_.push_back(
        {std::move(name), std::move(help), "N", std::move(fallback), std::move(convert)});
    return *this;
}

int command_line::run(int argc, const char* const* argv, const std::function<void()>& body) const
{
    try {
        if (!parse(argc, argv)) {
            return 0;
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {} (try --help)\n", program_, error.what());
        return 2;
    }
    try {
        body();
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", program_, error.what());
        return 1;
    }
    return 0;
}

bool command_line::parse(int argc, const char* const* argv) const
{
    cxxopts::Options options{program_, summary_};
    std::string usage = "[OPTION...]";
    for (const operand& each : operands_) {
        usage += fmt::format(" {}{}", each.name, each.repeats ? "..." : "");
    }
    options.set_width(100).custom_help(usage);
    for (const entry& each : entries_) {
        const auto value =
            each.placeholder.empty() ? cxxopts::value<bool>() : cxxopts::value<std::string>();
        if (each.fallback && !each.fallback->empty()) {
            value->default_value(*each.fallback);
        }
        options.add_options()(each.name, each.help, value, each.placeholder);
    }
    options.add_options()("h,help", "Show this help");

    const cxxopts::ParseResult given = options.parse(argc, argv);
    if (given.count("help") != 0) {
        fmt::print("{}", options.help());
        return false;
    }
    assign_operands(given.unmatched());
    for (const entry& each : entries_) {
        if (!each.fallback && given.count(each.name) == 0) {
            throw std::invalid_argument{fmt::format("--{} is required", each.name)};
        }
        for (const cxxopts::KeyValue& argument : given.arguments()) {
            if (argument.key() == each.name) {
                each.assign(argument.value());
            }
        }
    }
    return true;
}

void command_line::assign_operands(const std::vector<std::string>& given) const
{
    auto next = given.begin();
    for (const operand& each : operands_) {
        if (next == given.end()) {
            throw std::invalid_argument{fmt::format("{} is required", each.name)};
        }
        do {
            each.assign(*next++);
        } while (each.repeats && next != given.end());
    }
    if (next != given.end()) {
        throw std::invalid_argument{fmt::format("unexpected '{}'", *next)};
    }
}

} // namespace sample

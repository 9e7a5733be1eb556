#include "proactor/type_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace act::detail {
namespace {

std::string trimmed(std::string_view text)
{
    const std::size_t first = text.find_first_not_of(' ');
    return first == std::string_view::npos
               ? std::string{}
               : std::string{text.substr(first, text.find_last_not_of(' ') + 1 - first)};
}

} // namespace

type_name type_name::of(const std::type_info& type)
{
    const std::unique_ptr<char, void (*)(void*)> name{
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free};
    return name ? parse(name.get()) : type_name{};
}

type_name type_name::parse(std::string_view name)
{
    // A lambda is named after its function, and these would unbalance the brackets.
    for (const std::string_view odd : {"operator<", "operator>", "->", "operator,"}) {
        if (name.find(odd) != std::string_view::npos) {
            return {};
        }
    }
    const std::size_t open = name.find('<');
    if (open == std::string_view::npos) {
        return {};
    }
    type_name parts{std::string{name.substr(0, open)}, {}, {}};
    std::size_t start = open + 1;
    int depth = 0;
    for (std::size_t at = start; at < name.size(); ++at) {
        const char next = name[at];
        if (depth == 0 && (next == ',' || next == '>')) {
            parts.arguments.push_back(trimmed(name.substr(start, at - start)));
            start = at + 1;
            if (next == '>') {
                parts.tail = name.substr(start);
                return parts;
            }
        } else if (next == '<' || next == '(') {
            ++depth;
        } else if (next == '>' || next == ')') {
            --depth;
        }
    }
    return {};
}

} // namespace act::detail

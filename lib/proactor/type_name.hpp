#pragma once

#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace act::detail {

/// The name of a type, taken apart: `head<arguments...>tail`. All is empty for one that is not a
/// template's instance, or a member of one, or that cannot be read with certainty.
struct type_name {
    [[nodiscard]] static type_name of(const std::type_info& type);
    [[nodiscard]] static type_name parse(std::string_view name);

    std::string head;
    std::vector<std::string> arguments;
    std::string tail;
};

} // namespace act::detail

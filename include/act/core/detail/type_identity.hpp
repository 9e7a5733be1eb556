#pragma once

#include <typeinfo>

namespace act::detail {

struct type_tag {
    const std::type_info& info;
};

/// Its address stands for `T`. Compare two with `same_type`.
template <class T>
inline constexpr type_tag type_identity{typeid(T)};

/// A shared library with hidden symbols has its own `type_identity` for each type.
[[nodiscard]] inline bool same_type(const void* left, const void* right) noexcept
{
    return left == right ||
           static_cast<const type_tag*>(left)->info == static_cast<const type_tag*>(right)->info;
}

} // namespace act::detail

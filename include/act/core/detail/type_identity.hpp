#pragma once

#include <typeinfo>

namespace act::detail {

/// Its address stands for `T`. Compare two with `same_type`.
template <class T>
inline constexpr const std::type_info* type_identity = &typeid(T);

/// A shared library with hidden symbols has its own `type_identity` for each type.
[[nodiscard]] inline bool same_type(const void* left, const void* right) noexcept
{
    using identity = const std::type_info* const;
    return left == right || **static_cast<identity*>(left) == **static_cast<identity*>(right);
}

} // namespace act::detail

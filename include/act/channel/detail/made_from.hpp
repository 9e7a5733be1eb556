#pragma once

namespace act::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_made_from = false;

template <template <class...> class Template, class... Args>
inline constexpr bool is_made_from<Template<Args...>, Template> = true;

/// `T` is an instance of one of the `Templates`, with no `const` or reference.
template <class T, template <class...> class... Templates>
concept made_from = (is_made_from<T, Templates> || ...);

} // namespace act::detail

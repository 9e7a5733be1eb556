#pragma once

// A reducer owns or shares all that its runs use, so that nothing has to outlive it.

#include <act/core/detail/mistakes.hpp>
#include <act/proactor/tags.hpp>

#include <concepts>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace act::reduce::detail {

template <class T>
concept shared_pointer = act::detail::instance_of<T, std::shared_ptr>;

template <class Range>
inline constexpr bool is_iota = false;

template <class First, class Last>
inline constexpr bool is_iota<std::ranges::iota_view<First, Last>> = true;

/// False for a range that only points to another's elements, through any number of adaptors.
template <class Range>
consteval bool owns_elements()
{
    if constexpr (std::is_lvalue_reference_v<Range>) {
        using plain = std::remove_cvref_t<Range>;
        if constexpr (std::ranges::view<plain> && std::copyable<plain>) {
            return owns_elements<plain>();
        } else {
            return false;
        }
    } else if constexpr (requires { std::declval<Range>().base(); }) {
        return owns_elements<decltype(std::declval<Range>().base())>();
    } else if constexpr (act::detail::instance_of<Range, std::initializer_list>) {
        return false;
    } else {
        return !std::ranges::borrowed_range<Range> || is_iota<std::remove_cvref_t<Range>> ||
               act::detail::instance_of<Range, std::ranges::empty_view>;
    }
}

/// Shares what a `std::shared_ptr` points to, and takes anything else by value.
template <class Given>
[[nodiscard]] auto keep(Given&& given)
{
    if constexpr (shared_pointer<Given>) {
        if (!given) {
            throw std::invalid_argument{"a reducer was given a null pointer"};
        }
        return std::forward<Given>(given);
    } else {
        return std::make_shared<std::remove_cvref_t<Given>>(std::forward<Given>(given));
    }
}

/// A client with a copyable handle that outlives it, as `rpc::client` has in `rpc::peer`.
template <class Client>
concept has_peer = std::convertible_to<Client&, typename std::remove_cvref_t<Client>::peer>;

template <class Client>
concept can_keep_client =
    shared_pointer<Client> || has_peer<Client> ||
    has_peer<std::remove_pointer_t<std::remove_cvref_t<Client>>> || std::is_class_v<Client>;

template <class Client>
[[nodiscard]] auto keep_client(Client&& client)
{
    if constexpr (std::is_pointer_v<std::remove_cvref_t<Client>>) {
        if (client == nullptr) {
            throw std::invalid_argument{"a reducer was given a null pointer"};
        }
        return detail::keep_client(*client);
    } else if constexpr (std::is_lvalue_reference_v<Client> && has_peer<Client>) {
        return std::make_shared<typename std::remove_cvref_t<Client>::peer>(client);
    } else {
        return detail::keep(std::forward<Client>(client));
    }
}

template <class Client>
void refuse_client()
{
    static_assert(act::detail::allowed<Client>,
                  "act: a reducer cannot borrow this client: pass a std::shared_ptr to it, or "
                  "std::move it");
}

} // namespace act::reduce::detail

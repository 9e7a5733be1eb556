#pragma once

// The names of a plain struct's members, for error texts. MSGPACK_DEFINE keeps none, but a compiler
// prints one when a member's address is a template argument. Other types give no names.

#include <act/channel/detail/struct_members.hpp>

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::rpc::detail {

struct named_member {
    const void* address;
    std::size_t size;
    /// A function's signature that ends in the name.
    std::string_view signature;
};

template <auto Argument>
const char* signature_with() noexcept
{
    return static_cast<const char*>(__PRETTY_FUNCTION__);
}

using act::detail::member_addresses;

/// Storage for a `T` that is never constructed, whose members have constant addresses.
template <class T>
union unconstructed {
    constexpr unconstructed() : none{} {}
    unconstructed(const unconstructed&) = delete;
    unconstructed& operator=(const unconstructed&) = delete;
    constexpr ~unconstructed() {
    } // NOLINT(modernize-use-equals-default): that one would be deleted.

    char none;
    T whole;
};

template <class T>
inline constexpr unconstructed<T> static_storage;

template <class T, class Count, std::size_t Index>
void add_name(const T& whole, std::vector<named_member>& names)
{
    // A bit-field or a reference has no constant address.
    if constexpr (requires {
                      signature_with<std::get<Index>(
                          member_addresses(static_storage<T>.whole, Count{}))>();
                  }) {
        const auto* const member = std::get<Index>(member_addresses(whole, Count{}));
        names.push_back({static_cast<const void*>(member), sizeof *member,
                         signature_with<std::get<Index>(
                             member_addresses(static_storage<T>.whole, Count{}))>()});
    }
}

template <class T>
std::vector<named_member> member_names([[maybe_unused]] const T& whole)
{
    std::vector<named_member> names;
    using count = std::integral_constant<std::size_t, act::detail::member_count<T>()>;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        (add_name<T, count, Index>(whole, names), ...);
    }(std::make_index_sequence<count::value>{});
    return names;
}

} // namespace act::rpc::detail

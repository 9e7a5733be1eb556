#pragma once

// Tells at compile time whether msgpack-cxx can pack or unpack a type, so that one that it cannot
// gives a single error that names it, in place of one from deep inside an adaptor.
//
// msgpack-cxx has no trait for this. Its own adaptors are in `msgpack::v1` and are listed here. A
// program's are in a later namespace, where they replace a template that derives from `v1`'s.

#include <act/channel/byte_buffer.hpp>
#include <act/channel/detail/made_from.hpp>

#include <msgpack.hpp>

#include <array>
#include <chrono>
#include <complex>
#include <concepts>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

static_assert(MSGPACK_DEFAULT_API_VERSION >= 2, "act needs version 2 or 3 of msgpack-cxx's API");

namespace act::rpc::detail {

using act::detail::made_from;

struct packing {
    template <class T>
    static constexpr bool has_custom_adaptor =
        !std::derived_from<msgpack::adaptor::pack<T>, msgpack::v1::adaptor::pack<T>>;

    template <class T>
    static constexpr bool can_adapt = true;

    template <class T>
    static constexpr bool needs_no_adaptor = requires(
        const T& content, msgpack::packer<byte_buffer>& out) { content.msgpack_pack(out); };
};

struct unpacking {
    template <class T>
    static constexpr bool has_custom_adaptor =
        !std::derived_from<msgpack::adaptor::convert<T>, msgpack::v1::adaptor::convert<T>>;

    /// An adaptor fills a value that is already there.
    template <class T>
    static constexpr bool can_adapt = std::is_default_constructible_v<T>;

    template <class T>
    static constexpr bool needs_no_adaptor =
        msgpack::has_as<T>::value ||
        (can_adapt<T> && requires(T& content, const msgpack::object& source) {
            content.msgpack_unpack(source.convert());
        });
};

template <class T, class... Choices>
concept one_of = (std::same_as<T, Choices> || ...);

/// msgpack-cxx packs a vector or an array of these as one `bin`.
template <class T>
concept byte_type = one_of<T, char, unsigned char, std::byte>;

template <class T>
concept standard_sequence = made_from<T, std::vector, std::deque, std::list, std::set,
                                      std::multiset, std::unordered_set, std::unordered_multiset>;

template <class T>
concept standard_map = made_from<T, std::map, std::multimap, std::unordered_map,
                                 std::unordered_multimap, msgpack::type::assoc_vector>;

template <class T>
concept standard_tuple = made_from<T, std::tuple, std::pair, msgpack::type::tuple>;

template <class... Types>
struct type_list : std::true_type {};

/// For a type that msgpack-cxx or this library has an adaptor for, a `type_list` of what it holds.
template <class T>
struct parts_of : std::false_type {};

template <class T>
    requires std::is_arithmetic_v<T> ||
             made_from<T, std::complex, std::chrono::duration, std::chrono::time_point> ||
             one_of<T, std::byte, char*, const char*, std::timespec, msgpack::object,
                    msgpack::type::nil_t, msgpack::type::ext, msgpack::type::ext_ref,
                    msgpack::type::raw_ref, msgpack::type::v4raw_ref>
struct parts_of<T> : type_list<> {};

template <class T>
    requires standard_sequence<T> || standard_map<T> || made_from<T, std::forward_list> ||
             std::is_bounded_array_v<T> || one_of<T, std::string, std::wstring, std::string_view>
struct parts_of<T> : type_list<std::ranges::range_value_t<T>> {};

template <template <class...> class Template, class... Parts>
    requires standard_tuple<Template<Parts...>> ||
             made_from<Template<Parts...>, std::optional, std::shared_ptr, std::reference_wrapper>
struct parts_of<Template<Parts...>> : type_list<Parts...> {};

template <class T>
struct parts_of<std::unique_ptr<T>> : type_list<T> {};

template <class T, std::size_t Size>
struct parts_of<std::array<T, Size>> : type_list<T> {};

template <class T>
    requires byte_type<std::remove_const_t<T>>
struct parts_of<std::span<T>> : type_list<T> {};

#if defined(MSGPACK_USE_STD_VARIANT_ADAPTOR) && __has_include(<msgpack/adaptor/cpp17/variant.hpp>)
template <class... Parts>
struct parts_of<std::variant<Parts...>> : type_list<Parts...> {};
#endif

/// It packs in the standard way, so `parts_of` tells what it holds.
template <class T>
concept standard_type = parts_of<T>::value && !packing::has_custom_adaptor<T>;

/// msgpack-cxx has optional adaptors for other templates, such as Boost's, so those are not
/// refused.
template <class T>
inline constexpr bool may_have_adaptor = false;

template <template <class...> class Template, class... Args>
inline constexpr bool may_have_adaptor<Template<Args...>> =
    !made_from<Template<Args...>, std::variant>;

template <class Way, class T>
auto find_obstacle();

/// The innermost part of `T` that stops its `packing` or `unpacking`, or void.
template <class Way, class T>
using obstacle = typename decltype(find_obstacle<Way, std::remove_cvref_t<T>>())::type;

template <class Way>
std::type_identity<void> first_obstacle(type_list<>);

template <class Way, class First, class... Rest>
auto first_obstacle(type_list<First, Rest...>)
{
    if constexpr (std::is_void_v<obstacle<Way, First>>) {
        return decltype(first_obstacle<Way>(type_list<Rest...>{})){};
    } else {
        return std::type_identity<obstacle<Way, First>>{};
    }
}

template <class Way, class T>
auto find_obstacle()
{
    if constexpr (std::is_void_v<T>) {
        return std::type_identity<void>{};
    } else if constexpr (Way::template needs_no_adaptor<T>) {
        return std::type_identity<void>{};
    } else if constexpr (parts_of<T>::value && !Way::template has_custom_adaptor<T> &&
                         (!std::is_pointer_v<T> || std::same_as<Way, packing>)) {
        return decltype(first_obstacle<Way>(parts_of<T>{})){};
    } else {
        constexpr bool has_adaptor = Way::template has_custom_adaptor<T> || may_have_adaptor<T>;
        return std::conditional<has_adaptor && Way::template can_adapt<T>, void, T>{};
    }
}

template <class T>
concept packable = std::is_void_v<obstacle<packing, T>>;

template <class T>
concept unpackable = std::is_void_v<obstacle<unpacking, T>>;

// A template is instantiated once, so each of these reports a type once, for the first caller.
// Entry points call them before anything else, which keeps the compiler's backtrace short. They are
// constexpr so that clang instantiates them at once, while it still knows the line of the call.

template <class Type>
constexpr void refuse_to_serialise()
{
    static_assert(
        std::is_void_v<Type>,
        "act: this type cannot be serialised: give it MSGPACK_DEFINE, MSGPACK_ADD_ENUM or "
        "a msgpack adaptor, and a default constructor if it is to be received");
}

template <class T>
constexpr void require_packable()
{
    refuse_to_serialise<obstacle<packing, T>>();
}

/// A type that msgpack-cxx packs, but never as an array. Others are checked once they are packed.
template <class T>
concept never_an_array = standard_type<T> && (std::is_arithmetic_v<T> ||
                                              std::is_convertible_v<const T&, std::string_view> ||
                                              requires { typename T::mapped_type; });

template <class Params>
constexpr void require_params()
{
    static_assert(!never_an_array<Params>,
                  "act: the arguments of a call must pack as an array: put them in a std::tuple");
    refuse_to_serialise<obstacle<packing, Params>>();
}

} // namespace act::rpc::detail

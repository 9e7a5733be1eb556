#pragma once

// Tells at compile time whether msgpack-cxx can pack or unpack a type, so that one that it cannot
// gives a single error that names it, in place of one from deep inside an adaptor.

#include <act/channel/byte_buffer.hpp>

#include <msgpack.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace act::rpc::detail {

struct no_adaptor;

} // namespace act::rpc::detail

// msgpack-cxx has no trait for this: for a type with no adaptor, its primary templates just call
// the type's members. These do the same, through a base that can be seen. Any adaptor beats them.

template <class T>
struct msgpack::v1::adaptor::pack<T, void> : pack<T, act::rpc::detail::no_adaptor> {};

template <class T>
struct msgpack::v1::adaptor::convert<T, void> : convert<T, act::rpc::detail::no_adaptor> {};

namespace act::rpc::detail {

struct packing {
    template <class T>
    using adaptor = msgpack::adaptor::pack<T>;
    template <class T, class Enabler>
    using stock_adaptor = msgpack::v1::adaptor::pack<T, Enabler>;

    template <class T>
    static constexpr bool has_own_means = requires(
        const T& content, msgpack::packer<byte_buffer>& out) { content.msgpack_pack(out); };

    template <class T>
    static constexpr bool can_adapt = true;
};

struct unpacking {
    template <class T>
    using adaptor = msgpack::adaptor::convert<T>;
    template <class T, class Enabler>
    using stock_adaptor = msgpack::v1::adaptor::convert<T, Enabler>;

    /// An adaptor fills a value that is already there.
    template <class T>
    static constexpr bool can_adapt = std::is_default_constructible_v<T>;

    template <class T>
    static constexpr bool has_own_means =
        msgpack::has_as<T>::value ||
        (can_adapt<T> && requires(T& content, const msgpack::object& source) {
            content.msgpack_unpack(source.convert());
        });
};

template <class... Types>
struct type_list {};

/// What a type that msgpack-cxx adapts is made of.
template <class T>
struct parts_of : type_list<> {};

template <std::ranges::range Range>
struct parts_of<Range> : type_list<std::ranges::range_value_t<Range>> {};

template <class... Parts>
struct parts_of<std::tuple<Parts...>> : type_list<Parts...> {};

template <class... Parts>
struct parts_of<msgpack::type::tuple<Parts...>> : type_list<Parts...> {};

template <class... Parts>
struct parts_of<std::variant<Parts...>> : type_list<Parts...> {};

template <class First, class Second>
struct parts_of<std::pair<First, Second>> : type_list<First, Second> {};

template <class T>
struct parts_of<std::optional<T>> : type_list<T> {};

template <class T>
struct parts_of<std::shared_ptr<T>> : type_list<T> {};

template <class T>
struct parts_of<std::unique_ptr<T>> : type_list<T> {};

template <class T>
struct parts_of<std::reference_wrapper<T>> : type_list<T> {};

template <class Way, class T>
auto find_obstacle();

/// The innermost part of `T` that cannot go that `Way`, or void.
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

template <class Way, class T, class Enabler>
concept adapted_by_stock = std::derived_from<typename Way::template adaptor<T>,
                                             typename Way::template stock_adaptor<T, Enabler>>;

/// msgpack-cxx itself has the adaptor, so `parts_of` tells what `T` holds.
template <class T>
concept standard_type =
    adapted_by_stock<packing, T, void> && !adapted_by_stock<packing, T, no_adaptor>;

template <class Way, class T>
auto find_obstacle()
{
    if constexpr (std::is_void_v<T>) {
        return std::type_identity<void>{};
    } else if constexpr (Way::template has_own_means<T>) {
        return std::type_identity<void>{};
    } else if constexpr (adapted_by_stock<Way, T, no_adaptor>) {
        return std::type_identity<T>{};
    } else if constexpr (adapted_by_stock<Way, T, void>) {
        return decltype(first_obstacle<Way>(parts_of<T>{})){};
    } else {
        return std::type_identity<std::conditional_t<Way::template can_adapt<T>, void, T>>{};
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

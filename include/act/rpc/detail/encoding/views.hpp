#pragma once

// Refuses, at compile time and at any depth, a view where its bytes would not last.

#include <act/rpc/detail/encoding/defined_struct.hpp>
#include <act/rpc/detail/encoding/packer.hpp>

#include <concepts>
#include <functional>
#include <ranges>
#include <type_traits>

namespace act::rpc {
class value_view;
}

namespace act::rpc::detail {

template <class T>
inline constexpr bool is_view =
    std::is_reference_v<T> || std::is_pointer_v<T> || std::ranges::enable_borrowed_range<T> ||
    one_of<T, value_view, msgpack::object, msgpack::type::raw_ref, msgpack::type::v4raw_ref,
           msgpack::type::ext_ref> ||
    made_from<T, std::reference_wrapper, msgpack::type::array_ref>;

// Each rule has a `check<T>()`, which does not compile for a `T` that it forbids.

struct owned_result {
    template <class T>
    static constexpr void check()
    {
        static_assert(!is_view<T>, "act: a result must own its bytes, and so must an item or a "
                                   "message: use std::string, std::vector or act::rpc::value");
    }
};

struct owned_argument {
    template <class T>
    static constexpr void check()
    {
        static_assert(!is_view<T>,
                      "act: an argument of a method or job with a ticket must own its bytes: use "
                      "std::string, std::vector or act::rpc::value");
    }
};

struct not_into_temporary {
    template <class T>
    static constexpr void check()
    {
        static_assert(!is_view<T>, "act: a view of a temporary act::rpc::value would dangle: name "
                                   "the value, or ask for a type that owns its bytes");
    }
};

struct no_object_tree {
    template <class T>
    static constexpr void check()
    {
        static_assert(!std::same_as<T, msgpack::object>,
                      "act: a msgpack::object would dangle: use act::rpc::value");
    }
};

// NOLINTBEGIN(misc-no-recursion): these are only instantiated, and never run.

template <class Rule, class T>
constexpr void enforce();

template <class Rule>
struct member_checker : member_visitor {
    template <class Given>
    member_checker& pack(Given&& /*member*/)
    {
        using type = std::remove_cvref_t<Given>;
        // A temporary is no member, and a pointer can only be the name in a MSGPACK_NVP.
        if constexpr (std::is_lvalue_reference_v<Given> && !std::is_pointer_v<type>) {
            enforce<Rule, type>();
        }
        return *this;
    }
};

template <class Rule, class... Parts>
constexpr void enforce_on(type_list<Parts...> /*parts*/)
{
    (enforce<Rule, std::remove_cv_t<Parts>>(), ...);
}

template <class Rule, class T>
constexpr void enforce()
{
    if constexpr (is_view<T>) {
        Rule::template check<T>();
    } else if constexpr (defined_struct<T>) {
        static_cast<void>(&T::template msgpack_pack<member_checker<Rule>>);
    } else if constexpr (standard_type<T>) {
        enforce_on<Rule>(parts_of<T>{});
    }
}

// NOLINTEND(misc-no-recursion)

/// For a value that is packed or used after the call that gave it has returned.
template <class T>
constexpr void require_owned()
{
    enforce<owned_result, std::remove_cv_t<T>>();
}

} // namespace act::rpc::detail

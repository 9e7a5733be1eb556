#pragma once

// An upper bound on the nesting depth of a packed value, from its type. It saves scanning a message
// for the depth limit before it is sent.

#include <act/rpc/detail/encoding/defined_struct.hpp>
#include <act/rpc/detail/encoding/packer.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>

// NOLINTBEGIN(misc-no-recursion): `levels_left` bounds it.
namespace act::rpc::detail {

/// Deeper than any message can be, with room to add to it.
inline constexpr std::size_t unknown_nesting = std::size_t{1} << 31;

/// A type that goes deeper is taken to be recursive.
inline constexpr std::size_t deepest_known_type = 32;

template <class T>
inline constexpr bool is_leaf =
    std::is_arithmetic_v<T> || std::is_enum_v<T> ||
    std::is_convertible_v<const T&, std::string_view> || std::is_same_v<T, msgpack::type::nil_t> ||
    made_from<T, std::chrono::duration, std::chrono::time_point>;

template <class T>
constexpr std::size_t nesting_of(std::size_t levels_left);

/// Stops at the first unknown part. Otherwise a recursive type would take exponential time.
template <class T>
constexpr void deepen(std::size_t& deepest, std::size_t levels_left)
{
    if (deepest < unknown_nesting) {
        deepest = levels_left == 0
                      ? unknown_nesting
                      : std::max(deepest, 1 + nesting_of<std::remove_cvref_t<T>>(levels_left - 1));
    }
}

template <class... Parts>
constexpr std::size_t nesting_of_parts(type_list<Parts...> /*parts*/,
                                       [[maybe_unused]] std::size_t levels_left)
{
    std::size_t deepest = sizeof...(Parts) == 0 ? unknown_nesting : 1;
    (deepen<Parts>(deepest, levels_left), ...);
    return deepest;
}

/// A struct shows the types of its members only at run time.
class nesting_finder : public member_visitor {
public:
    template <class T>
    static std::size_t find(std::size_t levels_left) noexcept
    {
        try {
            nesting_finder finder{levels_left};
            std::make_unique<T>()->msgpack_pack(finder);
            return finder.is_macro_ ? finder.deepest_ : unknown_nesting;
        } catch (...) {
            return unknown_nesting;
        }
    }

    nesting_finder& pack_array(std::size_t /*count*/, const char* caller = __builtin_FILE())
    {
        if (!is_called_by_macro(caller)) {
            throw std::exception{}; // Code written by hand may not expect an empty object.
        }
        is_macro_ = true;
        return *this;
    }

    nesting_finder& pack_map(std::size_t count, const char* caller = __builtin_FILE())
    {
        return pack_array(count, caller);
    }

    template <class Member>
    nesting_finder& pack(const Member& /*member*/)
    {
        deepen<Member>(deepest_, levels_left_);
        return *this;
    }

private:
    explicit nesting_finder(std::size_t levels_left) : levels_left_{levels_left} {}

    std::size_t levels_left_;
    std::size_t deepest_ = 1;
    bool is_macro_ = false;
};

template <class T>
constexpr std::size_t nesting_of([[maybe_unused]] std::size_t levels_left)
{
    if constexpr (is_leaf<T>) {
        return 0;
    } else if constexpr (std::is_same_v<T, std::tuple<>>) {
        return 1;
    } else if constexpr (standard_type<T>) {
        return nesting_of_parts(parts_of<T>{}, levels_left);
    } else if constexpr (defined_struct<T> && !packing::has_custom_adaptor<T> &&
                         std::is_default_constructible_v<T>) {
        return std::is_constant_evaluated() ? unknown_nesting
                                            : nesting_finder::find<T>(levels_left);
    } else {
        return unknown_nesting;
    }
}

/// What is known at compile time.
template <class T>
inline constexpr std::size_t nesting = nesting_of<T>(deepest_known_type);

/// The same, with a look into each struct on the first call.
template <class T>
std::size_t nesting_with_structs()
{
    // With a constant, the compiler would evaluate this itself, and see into no struct.
    std::size_t levels = deepest_known_type; // NOLINT(misc-const-correctness)
    static const std::size_t found = nesting_of<T>(levels);
    return found;
}

} // namespace act::rpc::detail
// NOLINTEND(misc-no-recursion)

#pragma once

// Which arguments fit a declared method, and the form in which they are sent.

#include <act/rpc/detail/encoding/kept_params.hpp>
#include <act/rpc/detail/encoding/packer.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc::detail {

template <class T>
concept optional_type = made_from<std::remove_cvref_t<T>, std::optional>;

/// Up to the last that is not optional.
template <class... Args>
constexpr std::size_t count_required(type_list<Args...> /*args*/)
{
    std::size_t required = 0;
    [[maybe_unused]] std::size_t seen = 0;
    ((++seen, required = optional_type<Args> ? required : seen), ...);
    return required;
}

template <class T>
concept integer_type = std::integral<T> && !std::same_as<T, bool>;

template <class T>
concept text_type = one_of<std::decay_t<T>, std::string, std::string_view, const char*, char*>;

enum class argument_fit : std::uint8_t { none, as_given, converted };

/// A number is sent as it is given, so that the reader refuses one that is out of range. A
/// conversion here would change it silently.
template <class Given, class Declared>
constexpr argument_fit fit_of()
{
    using type = std::remove_cvref_t<Given>;
    if constexpr (std::same_as<type, Declared> || (text_type<Given> && text_type<Declared>) ||
                  (integer_type<type> && integer_type<Declared>) ||
                  (one_of<type, float, double> && one_of<Declared, float, double>)) {
        return argument_fit::as_given;
    } else if constexpr (optional_type<Declared> && optional_type<type>) {
        constexpr auto inner = fit_of<typename type::value_type, typename Declared::value_type>();
        return inner == argument_fit::as_given || std::is_convertible_v<Given, Declared>
                   ? inner
                   : argument_fit::none;
    } else if constexpr (optional_type<Declared> && !std::same_as<type, std::nullopt_t>) {
        return fit_of<Given, typename Declared::value_type>();
    } else if constexpr (std::is_arithmetic_v<Declared>) {
        constexpr bool keeps_value =
            std::is_convertible_v<Given, Declared> && requires { Declared{std::declval<Given>()}; };
        return keeps_value || (integer_type<type> && std::floating_point<Declared>)
                   ? argument_fit::converted
                   : argument_fit::none;
    } else {
        return std::is_convertible_v<Given, Declared> &&
                       !(std::is_null_pointer_v<type> && text_type<Declared>)
                   ? argument_fit::converted
                   : argument_fit::none;
    }
}

/// A value where that is cheap and spares a lazy token from packing it, or else a view. `Given` is
/// as a forwarding reference has it.
template <class Declared, class Given>
[[gnu::always_inline]] inline decltype(auto) to_param(Given&& given)
{
    using type = std::remove_cvref_t<Given>;
    constexpr bool is_temporary = std::same_as<Given, type>;
    constexpr bool is_small = std::is_trivially_copyable_v<type> && sizeof(type) <= 32;
    if constexpr (fit_of<Given, Declared>() == argument_fit::converted) {
        if constexpr (optional_type<Declared> && !optional_type<type> &&
                      !std::same_as<type, std::nullopt_t>) {
            return static_cast<typename Declared::value_type>(std::forward<Given>(given));
        } else {
            return static_cast<Declared>(std::forward<Given>(given));
        }
    } else if constexpr (std::is_array_v<type> && text_type<Given>) {
        const std::string_view whole{given, std::extent_v<type>};
        return whole.substr(0, whole.find('\0'));
    } else if constexpr (std::same_as<type, std::string_view> ||
                         (std::same_as<type, std::string> && !is_temporary)) {
        return std::string_view{given};
    } else if constexpr (is_self_contained<type>() && !std::is_array_v<type> &&
                         (is_temporary || is_small)) {
        return type(std::forward<Given>(given));
    } else {
        return static_cast<const type&>(given);
    }
}

/// Packs as a tuple does, less the empty optionals at its end, which an older server may not know.
template <class... Parts>
class call_params {
public:
    template <class... Given>
    explicit call_params(std::in_place_t /*tag*/, Given&&... given)
        : parts_{std::forward<Given>(given)...}
    {
    }

    /// Makes the `kept_form`.
    template <class... Viewed>
    explicit call_params(call_params<Viewed...>&& other) : parts_{std::move(other.parts_)}
    {
    }

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        pack(out, std::index_sequence_for<Parts...>{});
    }

private:
    template <class...>
    friend class call_params;

    template <class Part>
    static bool has_value([[maybe_unused]] const Part& part) noexcept
    {
        if constexpr (optional_type<Part>) {
            return part.has_value();
        } else {
            return true;
        }
    }

    template <class Packer, std::size_t... Index>
    void pack(Packer& out, std::index_sequence<Index...> /*indices*/) const
    {
        std::uint32_t count = 0;
        ((count = has_value(std::get<Index>(parts_)) ? std::uint32_t{Index + 1} : count), ...);
        out.pack_array(count);
        (static_cast<void>(Index < count && (out.pack(std::get<Index>(parts_)), true)), ...);
    }

    std::tuple<Parts...> parts_;
};

template <class... Parts>
struct parts_of<call_params<Parts...>> : type_list<Parts...> {};

template <class... Parts>
inline constexpr bool is_flat<call_params<Parts...>> = is_flat<std::tuple<Parts...>>;

template <class... Kept>
call_params<Kept...> keep_as_params(const std::tuple<Kept...>&);
kept_params keep_as_params(const kept_params&);

/// They are kept as a tuple of the same parts is.
template <class... Parts>
struct kept_form<call_params<Parts...>> {
    using type =
        decltype(keep_as_params(std::declval<typename kept_form<std::tuple<Parts...>>::type>()));
};

} // namespace act::rpc::detail

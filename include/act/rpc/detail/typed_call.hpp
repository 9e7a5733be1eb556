#pragma once

// Turns `(method, arguments..., token)` into the params and the token of a call by name.

#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/call_params.hpp>
#include <act/rpc/method.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc::detail {

// What may follow the arguments. Each says how to know it, and what stands in when it is left out.

struct then_nothing {
    using fallback = std::nullptr_t;

    template <class Last, class Result>
    static constexpr bool matches = false;
};

struct then_options {
    using fallback = act::options;

    template <class Last, class Result>
    static constexpr bool matches = std::same_as<Last, act::options>;
};

struct then_token {
    using fallback = default_token;

    /// A callback of the wrong type counts, so that it gets the error for that.
    template <class Last, class Result>
    static constexpr bool matches =
        std::is_function_v<std::remove_pointer_t<Last>> || requires { &Last::operator(); } ||
        starts_at_once<Last> || act::detail::instance_of<Last, with_options> ||
        !act::detail::wrong_callback<Last,
                                     typename act::detail::native_shape<Result, Last>::signature>;
};

template <class Given, class Declared>
constexpr void refuse_argument()
{
    static_assert(fit_of<Given, Declared>() != argument_fit::none,
                  "act: an argument does not fit the type that its method declares");
}

template <bool HasEnough, bool HasNoMore>
constexpr void require_argument_count()
{
    static_assert(HasEnough, "act: too few arguments for this method");
    static_assert(HasNoMore, "act: too many arguments for this method");
}

/// Refers to what a caller gave after the method, so it must not outlive that call. `Given` is as
/// forwarding references have it. Call `check()` first, and each of the others at most once.
template <class Signature, class Then, class... Given>
class typed_call {
    using result = typename rpc::method<Signature>::result_type;
    using declared = typename rpc::method<Signature>::argument_types;
    static constexpr std::size_t most = std::tuple_size_v<declared>;

    template <std::size_t Index>
    using given_at = std::tuple_element_t<Index, std::tuple<Given...>>;
    template <std::size_t Index>
    using declared_at = std::tuple_element_t<Index, declared>;

    static constexpr bool has_last = [] {
        if constexpr (sizeof...(Given) == 0) {
            return false;
        } else {
            constexpr std::size_t index = sizeof...(Given) - 1;
            using type = std::decay_t<given_at<index>>;
            if constexpr (index < most) {
                if (std::same_as<type, declared_at<index>>) {
                    return false;
                }
            }
            return Then::template matches<type, result>;
        }
    }();

    static constexpr std::size_t count = sizeof...(Given) - (has_last ? 1 : 0);
    static constexpr bool has_enough = count >= count_required(parts_of<declared>{});
    static constexpr bool has_right_count = has_enough && count <= most;
    using indices = std::make_index_sequence<has_right_count ? count : 0>;

    /// The first argument that does not fit, or else `count`.
    static constexpr std::size_t misfit = []<std::size_t... Index>(std::index_sequence<Index...>) {
        return std::min({count, (fit_of<given_at<Index>, declared_at<Index>>() == argument_fit::none
                                     ? Index
                                     : count)...});
    }(indices{});

public:
    explicit typed_call(Given&&... given) noexcept : given_{std::forward<Given>(given)...} {}

    /// Gives at most one compile error.
    static constexpr void check()
    {
        if constexpr (!has_right_count) {
            require_argument_count<has_enough, count <= most>();
        } else if constexpr (misfit != count) {
            refuse_argument<given_at<misfit>, declared_at<misfit>>();
        } else if constexpr (!packable<declared>) {
            require_packable<declared>();
        } else if constexpr (std::same_as<Then, then_token>) {
            check_await(indices{});
        }
    }

    /// It may view the arguments. After a mistake it is empty, so that no more errors follow.
    [[nodiscard, gnu::always_inline]] auto params()
    {
        constexpr bool is_right = has_right_count && misfit == count && packable<declared>;
        return params(std::make_index_sequence<is_right ? count : 0>{});
    }

    /// The token or the options.
    [[nodiscard, gnu::always_inline]] decltype(auto) last()
    {
        if constexpr (has_last) {
            return take<count>();
        } else {
            return typename Then::fallback{};
        }
    }

private:
    template <std::size_t Index>
    [[gnu::always_inline]] given_at<Index>&& take() noexcept
    {
        return std::forward<given_at<Index>>(std::get<Index>(given_));
    }

    template <std::size_t... Index>
    static constexpr void check_await(std::index_sequence<Index...> /*indices*/)
    {
        act::detail::require_await_safe<decltype(std::declval<typed_call&>().last()),
                                        given_at<Index>...>();
    }

    template <std::size_t... Index>
    [[gnu::always_inline]] auto params(std::index_sequence<Index...> /*indices*/)
    {
        return call_params<decltype(to_param<declared_at<Index>>(take<Index>()))...>{
            std::in_place, to_param<declared_at<Index>>(take<Index>())...};
    }

    std::tuple<Given&&...> given_;
};

} // namespace act::rpc::detail

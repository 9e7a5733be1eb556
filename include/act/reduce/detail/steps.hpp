#pragma once

// Gives `handler` and `for_each` one interface, whether or not their steps take a parameter.

#include <act/core/detail/storage.hpp>
#include <act/reduce/detail/ownership.hpp>
#include <act/reduce/handler.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::reduce::detail {

struct no_parameter {};

/// A run outlasts the call that starts it, so it keeps a parameter that owns its bytes.
template <class Parameter>
struct owning : std::type_identity<Parameter> {
    static_assert(!std::ranges::borrowed_range<Parameter> || owns_elements<Parameter>(),
                  "act: a reduce's parameter must own its elements: take a const std::vector&");
};

template <>
struct owning<std::string_view> : std::type_identity<std::string> {};

/// The type of the argument that `Step` takes after its `Own` ones, or else `Otherwise`.
template <class Step, std::size_t Own, class Otherwise>
struct parameter_of : std::type_identity<Otherwise> {};

template <class Step, std::size_t Own, class Otherwise>
    requires requires(Step step) { std::function{step}; } &&
             (!std::same_as<Step, decltype(std::function{std::declval<Step>()})>)
struct parameter_of<Step, Own, Otherwise>
    : parameter_of<decltype(std::function{std::declval<Step>()}), Own, Otherwise> {};

template <class Result, class... Args, std::size_t Own, class Otherwise>
    requires(sizeof...(Args) == Own + 1)
struct parameter_of<std::function<Result(Args...)>, Own, Otherwise>
    : owning<std::remove_cvref_t<std::tuple_element_t<Own, std::tuple<Args...>>>> {};

template <class Step, std::size_t Own, class Otherwise = no_parameter>
using parameter_or = typename parameter_of<Step, Own, Otherwise>::type;

template <class Step, class Parameter, class... Args>
concept step_for =
    std::invocable<const Step&, Args...> || std::invocable<const Step&, Args..., const Parameter&>;

template <class Step, class Parameter, class... Args>
auto call_step(const Step& step, [[maybe_unused]] const Parameter& parameter, Args&&... args)
{
    if constexpr (std::invocable<const Step&, Args...>) {
        return std::invoke(step, std::forward<Args>(args)...);
    } else {
        return std::invoke(step, std::forward<Args>(args)..., parameter);
    }
}

/// For a step that updates its first argument: a value that it returned would be lost.
template <class... Args>
void call_update(Args&&... args)
{
    static_assert(std::is_void_v<decltype(call_step(std::forward<Args>(args)...))>,
                  "evaluate and merge update the accumulator in place, and return nothing");
    call_step(std::forward<Args>(args)...);
}

template <class Handler>
struct steps;

template <class Make, class Evaluate, class Merge, class Filter>
struct steps<handler<Make, Evaluate, Merge, Filter>> {
    using parameter =
        parameter_or<Evaluate, 2,
                     parameter_or<Filter, 1, parameter_or<Merge, 2, parameter_or<Make, 0>>>>;
    using result = decltype(call_step(std::declval<Make>(), std::declval<parameter>()));
    using accumulator = result;

    template <class Object>
    static constexpr bool takes = step_for<Evaluate, parameter, accumulator&, Object&>;

    [[nodiscard]] accumulator make(const parameter& given) const
    {
        return call_step(chosen.make, given);
    }

    void evaluate(accumulator& into, auto& object, const parameter& given) const
    {
        if (call_step(chosen.filter, given, std::as_const(object))) {
            call_update(chosen.evaluate, given, into, object);
        }
    }

    void merge(accumulator& earlier, accumulator&& later, const parameter& given) const
    {
        call_update(chosen.merge, given, earlier, std::move(later));
    }

    handler<Make, Evaluate, Merge, Filter> chosen;
};

template <class Evaluate, class Filter>
struct steps<for_each<Evaluate, Filter>> {
    using parameter = parameter_or<Evaluate, 1, parameter_or<Filter, 1>>;
    using result = void;
    using accumulator = act::detail::stored_value<void>;

    template <class Object>
    static constexpr bool takes = step_for<Evaluate, parameter, Object&>;

    [[nodiscard]] accumulator make(const parameter& /*given*/) const { return {}; }

    void evaluate(accumulator& /*into*/, auto& object, const parameter& given) const
    {
        if (call_step(chosen.filter, given, std::as_const(object))) {
            call_step(chosen.evaluate, given, object);
        }
    }

    void merge(accumulator& /*earlier*/, accumulator&& /*later*/, const parameter& /*given*/) const
    {
    }

    for_each<Evaluate, Filter> chosen;
};

/// Evaluates an element that is an object, or the object that it refers to if that is still there.
template <class Steps, class Element>
void visit(const Steps& steps, typename Steps::accumulator& into, Element& element,
           const typename Steps::parameter& given)
{
    if constexpr (Steps::template takes<Element>) {
        steps.evaluate(into, element, given);
    } else if constexpr (requires { *element.lock(); }) {
        const auto held = element.lock();
        detail::visit(steps, into, held, given);
    } else {
        static_assert(
            requires { *element; },
            "evaluate must be callable as const, with these objects or what they point to");
        if (element) {
            detail::visit(steps, into, *element, given);
        }
    }
}

} // namespace act::reduce::detail

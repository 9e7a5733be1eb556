#pragma once

// Both ends of a partition in another process. All that they ask of a transport is `async_call` on
// its client and `bind` on its server.

#include <act/proactor/chain.hpp>
#include <act/proactor/combinators.hpp>
#include <act/reduce/detail/invocation.hpp>
#include <act/reduce/detail/steps.hpp>

#include <memory>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace act::reduce::detail {

inline std::tuple<> as_arguments(const no_parameter& /*nothing*/) noexcept
{
    return {};
}

template <class Parameter>
std::tuple<const Parameter&> as_arguments(const Parameter& parameter) noexcept
{
    return {parameter};
}

/// Each attempt has a token of its own, so a late or repeated answer finds nothing to complete.
template <class Steps, class Client>
[[nodiscard]] partition<Steps> remote_partition(const initiator& loop, const std::string& method,
                                                std::vector<Client*> replicas,
                                                const retry_policy& policy)
{
    using result = typename Steps::result;
    return [=](ticket<result> work, const shared_invocation<Steps>& call) {
        async_retry<result>(
            loop, policy,
            [method, replicas, call](std::size_t attempt, child_tag<result> child) {
                replicas[attempt % replicas.size()]->template async_call<result>(
                    method, detail::as_arguments(call->parameter), std::move(child));
            },
            on_behalf_of(loop, std::move(work)));
    };
}

/// A method that passes its ticket and its parameter, if it has one, to `start`.
template <class Steps, class Start>
[[nodiscard]] auto as_method(Start start)
{
    using result = typename Steps::result;
    using parameter = typename Steps::parameter;
    if constexpr (std::same_as<parameter, no_parameter>) {
        return [start](ticket<result> work) { start(std::move(work), no_parameter{}); };
    } else {
        static_assert(!std::ranges::borrowed_range<parameter>,
                      "a parameter that travels must own its bytes: use std::string");
        return [start](ticket<result> work, parameter given) {
            start(std::move(work), std::move(given));
        };
    }
}

} // namespace act::reduce::detail

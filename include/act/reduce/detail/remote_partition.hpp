#pragma once

// Both ends of a partition in another process. All that they ask of a transport is `async_call` on
// its client and `bind` on its server.

#include <act/proactor/chain.hpp>
#include <act/proactor/combinators.hpp>
#include <act/reduce/detail/invocation.hpp>
#include <act/reduce/detail/steps.hpp>
#include <act/reduce/options.hpp>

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
template <class Steps, class Pointer>
[[nodiscard]] partition<Steps> remote_partition(const initiator& loop, const std::string& method,
                                                std::vector<Pointer> replicas,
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

/// A client whose calls may go through a broker.
template <class Client>
concept may_be_brokered = requires(const Client& client) { bool{client.is_brokered()}; };

/// Looks like a client, and makes each call as one round of a `backup_policy`.
template <class Client>
struct backed_up {
    template <class T, class Arguments>
    void async_call(const std::string& method, Arguments arguments, child_tag<T> round) const
    {
        loop.async<T>(std::move(round), [&](ticket<T> work) {
            const hedge_policy attempts = round_of(policy, work.time_left());
            async_hedge<T>(
                loop, attempts,
                [to = client, method, arguments](std::size_t /*attempt*/, child_tag<T> child) {
                    to->template async_call<T>(method, arguments, std::move(child));
                },
                on_behalf_of(loop, std::move(work)));
        });
    }

    initiator loop;
    Client* client;
    backup_policy policy;
};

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

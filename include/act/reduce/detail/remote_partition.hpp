#pragma once

// Both ends of a partition in another process. All that they ask of a transport is `async_call` on
// its client and `bind` on its server.

#include <act/proactor/chain.hpp>
#include <act/proactor/combinators.hpp>
#include <act/proactor/detail/replica_health.hpp>
#include <act/reduce/detail/invocation.hpp>
#include <act/reduce/detail/steps.hpp>
#include <act/reduce/options.hpp>

#include <cstddef>
#include <memory>
#include <optional>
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

/// The plan for `count` replicas in a run that has `time_left`: each is asked once, when the one
/// before it fails or is slow.
[[nodiscard]] act::detail::combinator_plan plan_replicas(std::size_t count, timeout time_left);

/// The order in which one run asks a partition's replicas. Runs share their health, so that only
/// one pays for finding that a replica is dead or paused.
class replica_order {
public:
    using shared_health = std::shared_ptr<std::vector<act::detail::replica_health>>;

    replica_order(const issuer& loop, shared_health health);

    /// The replica for the run's attempt number `index`.
    [[nodiscard]] std::size_t at(std::size_t index) const noexcept
    {
        return order_[index % order_.size()];
    }
    void note(std::size_t index, const act::error& outcome) const noexcept;

private:
    issuer loop_;
    shared_health health_;
    std::vector<std::size_t> order_;
};

/// A handler that takes no items, so that a worker cannot answer with a stream.
template <class Handler>
struct called_once : Handler {
    using runs_once = void;
};

/// Each attempt has a token of its own, so a late or repeated answer finds nothing to complete.
/// With no `policy`, a replica that is slow is joined by the next.
template <class Steps, class Pointer>
[[nodiscard]] partition<Steps> remote_partition(const initiator& loop, const std::string& method,
                                                std::vector<Pointer> replicas,
                                                const std::optional<retry_policy>& policy)
{
    using result = typename Steps::result;
    const auto health = std::make_shared<std::vector<act::detail::replica_health>>(replicas.size());
    return [=](ticket<result> work, const shared_invocation<Steps>& call) {
        const auto order = std::make_shared<const replica_order>(loop, health);
        const auto attempt = [method, replicas, call, order](std::size_t index,
                                                             child_tag<result> child) {
            const initiator& own = child.loop();
            const options chosen = child.options();
            auto on_end = [order, index,
                           next = std::move(child).target()](event<result>&& done) mutable {
                order->note(index, done.error);
                next(std::move(done));
            };
            replicas[order->at(index)]->template async_call<result>(
                method, detail::as_arguments(call->parameter),
                own.by_index(called_once<decltype(on_end)>{std::move(on_end)}, chosen));
        };
        const auto plan = policy ? act::detail::combinator_plan::retry(*policy)
                                 : plan_replicas(replicas.size(), work.time_left());
        act::detail::async_combine<act::detail::one_result_combinator<result>>(
            loop, plan, attempt, on_behalf_of(loop, std::move(work)));
    };
}

/// A client whose calls may go through a broker.
template <class Client>
concept may_be_brokered = requires(const Client& client) { bool{client.is_brokered()}; };

/// The policy for the rounds of a run that has `time_left`.
[[nodiscard]] retry_policy plan_rounds(const backup_policy& policy, timeout time_left);

/// The plan for the attempts of one round.
[[nodiscard]] act::detail::combinator_plan plan_attempts(const backup_policy& policy,
                                                         timeout time_left);

/// If `error` is a timeout, adds to its text why the last whole round failed.
[[nodiscard]] act::error explain_timeout(act::error error, act::error last_failure);

/// One round of a `backup_policy`. If it fails by itself, it leaves the cause in `last_failure`.
template <class T, class Start>
void run_round(const initiator& loop, const backup_policy& policy, ticket<T> round, Start attempt,
               std::shared_ptr<act::error> last_failure)
{
    const options as_child{.parent = round.token()};
    const auto attempts = plan_attempts(policy, round.time_left());
    auto on_end = [round = std::move(round),
                   last_failure = std::move(last_failure)](event<T>&& done) mutable {
        if (!round.stopped()) {
            *last_failure = done.error;
        }
        std::move(round).forward(std::move(done));
    };
    act::detail::async_combine<act::detail::one_result_combinator<T>>(
        loop, attempts, std::move(attempt), loop.by_index(std::move(on_end), as_child));
}

template <class Steps, class Client>
[[nodiscard]] partition<Steps> hedged_partition(const initiator& loop, const std::string& method,
                                                std::shared_ptr<Client> client,
                                                const backup_policy& policy)
{
    using result = typename Steps::result;
    return [=](ticket<result> work, const shared_invocation<Steps>& call) {
        const auto last_failure = std::make_shared<act::error>();
        const auto attempt = [method, client, call](std::size_t /*index*/,
                                                    child_tag<result> child) {
            client->template async_call<result>(method, detail::as_arguments(call->parameter),
                                                std::move(child));
        };
        const auto start_round = [loop, policy, attempt, last_failure](std::size_t /*index*/,
                                                                       child_tag<result> child) {
            loop.async<result>(std::move(child), [&](ticket<result> round) {
                detail::run_round(loop, policy, std::move(round), attempt, last_failure);
            });
        };
        work.hold(); // So that a timeout can say why the rounds before it failed.
        const options as_child{.parent = work.token()};
        const retry_policy rounds = plan_rounds(policy, work.time_left());
        auto on_end = [work = std::move(work), last_failure](event<result>&& done) mutable {
            done.error = explain_timeout(done.error, *last_failure);
            std::move(work).forward(std::move(done));
        };
        async_retry<result>(loop, rounds, start_round, loop.by_index(std::move(on_end), as_child));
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
        return [start](ticket<result> work, parameter given) {
            start(std::move(work), std::move(given));
        };
    }
}

} // namespace act::reduce::detail

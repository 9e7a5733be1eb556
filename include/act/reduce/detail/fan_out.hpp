#pragma once

// One run over all the partitions, wherever they are: a child for each, and a merge in their order.

#include <act/proactor/combinators.hpp>
#include <act/reduce/detail/invocation.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::reduce::detail {

template <class T>
T&& take_value(event<T>& done) noexcept
{
    if constexpr (std::is_same_v<event_value<T>, T>) {
        return std::move(done.value);
    } else {
        return std::move(*done.value);
    }
}

/// The handler that turns the events of `count` partitions into one.
template <class Steps>
struct gather {
    using result = typename Steps::result;

    void operator()(event<std::vector<event<result>>>&& all)
    {
        if (all.error) {
            // A run that was refused has no events.
            std::vector<act::error> outcomes(count, all.error);
            for (std::size_t index = 0; index < all.value.size(); ++index) {
                outcomes[index] = all.value[index].error;
            }
            std::move(work).fail(call->reducer->names.missing(outcomes, work.stop_reason()));
        } else if constexpr (std::is_void_v<result>) {
            std::move(work).complete();
        } else {
            merge(all.value);
        }
    }

    void merge(std::vector<event<result>>& partials)
    {
        result total = take_value(partials.front());
        for (std::size_t index = 1; index < count; ++index) {
            try {
                call->reducer->steps.merge(total, take_value(partials[index]), call->parameter);
            } catch (...) {
                std::move(work).fail(
                    call->reducer->names.merge_failure(index, to_error(std::current_exception())));
                return;
            }
        }
        std::move(work).complete(std::move(total));
    }

    ticket<result> work;
    shared_invocation<Steps> call;
    std::size_t count;
};

/// `partition_at(index)` gives a `partition<Steps>`, and is not used once this has returned.
template <class Steps, class PartitionAt>
void fan_out(const initiator& loop, ticket<typename Steps::result> work,
             const shared_invocation<Steps>& call, std::size_t count, PartitionAt partition_at)
{
    using result = typename Steps::result;
    if (count == 0) {
        std::move(work).fail(call->reducer->names.no_partitions());
        return;
    }
    work.hold(); // Even after a timeout, only the children can say what is missing.
    const options as_child{.parent = work.token(), .group = call->reducer->runs};
    async_all<result>(
        loop, count,
        [&](std::size_t index, child_tag<result> child) {
            loop.async<result>(std::move(child), std::cref(partition_at(index)), call);
        },
        loop.by_index(gather<Steps>{std::move(work), call, count}, as_child));
}

} // namespace act::reduce::detail

#pragma once

#include <act/core/detail/group_state.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/core/issuer.hpp>
#include <act/reduce/detail/partition_names.hpp>

#include <memory>
#include <utility>

namespace act::reduce::detail {

/// The part of a reducer that its runs keep alive.
template <class Steps>
struct definition {
    definition(const issuer& loop, Steps chosen)
        : steps{std::move(chosen)}, names{steps.chosen.name}, runs{loop}
    {
    }

    const Steps steps;
    partition_names names;
    act::detail::group_state runs;
};

/// What the partitions of one run have in common.
template <class Steps>
struct invocation {
    std::shared_ptr<definition<Steps>> reducer;
    typename Steps::parameter parameter;
};

template <class Steps>
using shared_invocation = std::shared_ptr<const invocation<Steps>>;

/// To the fan-out, a partition is just a service that answers a ticket with its partial result.
template <class Steps>
using partition = act::detail::unique_function<void(ticket<typename Steps::result>,
                                                    const shared_invocation<Steps>&)>;

} // namespace act::reduce::detail

#pragma once

#include <act/reduce/detail/invocation.hpp>
#include <act/reduce/detail/sliced_run.hpp>
#include <act/reduce/detail/steps.hpp>
#include <act/reduce/options.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::reduce::detail {

template <class Steps, class Objects>
class local_run final : public sliced_run {
    using accumulator = typename Steps::accumulator;
    using distance = std::ranges::range_difference_t<Objects>;

public:
    local_run(shared_invocation<Steps> call, std::shared_ptr<Objects> objects, std::size_t slices)
        : sliced_run{static_cast<std::size_t>(std::ranges::size(*objects)), slices},
          call_{std::move(call)},
          objects_{std::move(objects)},
          begin_{std::ranges::begin(*objects_)},
          partials_(slice_count())
    {
    }

private:
    bool evaluate(std::size_t slice, std::size_t first, std::size_t last,
                  const std::atomic<bool>& stopped) override
    {
        const Steps& steps = call_->reducer->steps;
        const auto& parameter = call_->parameter;
        // On the stack, where it shares no cache line and can stay in registers.
        accumulator partial = steps.make(parameter);
        auto next = begin_ + static_cast<distance>(first);
        for (std::size_t left = last - first; left != 0; --left, ++next) {
            if (stopped.load(std::memory_order_relaxed)) [[unlikely]] {
                return false;
            }
            auto&& element = *next;
            detail::visit(steps, partial, element, parameter);
        }
        partials_[slice].emplace(std::move(partial));
        return true;
    }

    void merge(std::size_t slice) override
    {
        call_->reducer->steps.merge(*partials_.front(), std::move(*partials_[slice]),
                                    call_->parameter);
        partials_[slice].reset();
    }

    void complete(any_ticket work) override
    {
        ticket<typename Steps::result>::restore(std::move(work))
            .complete(std::move(*partials_.front()));
    }

    /// On another cache line than the counters that the threads write.
    alignas(64) shared_invocation<Steps> call_;
    std::shared_ptr<Objects> objects_;
    std::ranges::iterator_t<Objects> begin_;
    std::vector<std::optional<accumulator>> partials_;
};

template <class Accumulator>
[[nodiscard]] std::size_t default_slices(const thread_pool& pool) noexcept
{
    constexpr bool is_cheap =
        std::is_trivially_destructible_v<Accumulator> && sizeof(Accumulator) <= 256;
    return is_cheap ? 256 : pool.size();
}

template <class Steps, class Objects>
[[nodiscard]] partition<Steps> local_partition(thread_pool& pool, std::shared_ptr<Objects> objects,
                                               const local_options& chosen)
{
    const std::size_t slices =
        chosen.slices != 0 ? chosen.slices : default_slices<typename Steps::accumulator>(pool);
    return [pool = pool.handle().watch(), objects = std::move(objects),
            slices](any_ticket work, const shared_invocation<Steps>& call) {
        if (pool->service == nullptr) {
            std::move(work).fail(explain(errc::cancelled, "its pool was destroyed"));
            return;
        }
        sliced_run::start(std::make_unique<local_run<Steps, Objects>>(call, objects, slices),
                          std::move(work), *pool->service, call->reducer->runs);
    };
}

} // namespace act::reduce::detail

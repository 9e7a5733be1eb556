#pragma once

#include <act/asio.hpp>
#include <act/proactor/detail/asio_scope.hpp>

#include ACT_ASIO_HEADER(dispatch.hpp)
#include ACT_ASIO_HEADER(execution.hpp)
#include ACT_ASIO_HEADER(post.hpp)

#include <memory>
#include <type_traits>
#include <utility>

namespace act::detail {

/// The loop's executor behind a gate. Asio runs each step of a composed operation or a coroutine
/// through its handler's executor, and this one destroys the steps that may no longer run.
///
/// `TracksWork` is set where user code can copy the executor, and so ask it to keep `io.run()`
/// going. Otherwise the pending operation does that.
template <bool TracksWork, bool NeverBlocks = false>
class scope_executor {
public:
    explicit scope_executor(std::shared_ptr<asio_scope> scope) noexcept : scope_{std::move(scope)}
    {
    }

    [[nodiscard]] asio_scope& scope() const noexcept { return *scope_; }

    template <class Step>
    void execute(Step&& step) const
    {
        if constexpr (!NeverBlocks && std::is_same_v<Step, std::decay_t<Step>>) {
            if (scope_->is_cancelling_here()) [[unlikely]] {
                step();
                return;
            }
            if (scope_->driver().is_running_here()) {
                scope_->run(step);
                return;
            }
        }
        auto gated = [scope = scope_, own = std::forward<Step>(step)]() mutable {
            scope->run(own);
        };
        if constexpr (NeverBlocks) {
            asio::post(scope_->driver().executor(), std::move(gated));
        } else {
            asio::dispatch(scope_->driver().executor(), std::move(gated));
        }
    }

    [[nodiscard]] asio::execution_context&
    query(asio::execution::context_t /*property*/) const noexcept
    {
        return asio::query(scope_->driver().executor(), asio::execution::context);
    }

    [[nodiscard]] static constexpr asio::execution::blocking_t
    query(asio::execution::blocking_t /*property*/) noexcept
    {
        return NeverBlocks ? asio::execution::blocking_t{asio::execution::blocking.never}
                           : asio::execution::blocking_t{asio::execution::blocking.possibly};
    }

    [[nodiscard]] scope_executor<TracksWork, true>
    require(asio::execution::blocking_t::never_t /*property*/) const noexcept
    {
        return scope_executor<TracksWork, true>{scope_};
    }

    [[nodiscard]] scope_executor<TracksWork, false>
    require(asio::execution::blocking_t::possibly_t /*property*/) const noexcept
    {
        return scope_executor<TracksWork, false>{scope_};
    }

    [[nodiscard]] scope_executor
    require(asio::execution::outstanding_work_t::tracked_t /*property*/) const
        requires TracksWork
    {
        return scope_executor{asio_scope::with_tracked_work(scope_)};
    }

    friend bool operator==(const scope_executor&, const scope_executor&) noexcept = default;

private:
    std::shared_ptr<asio_scope> scope_;
};

using step_executor = scope_executor<false>;
using coroutine_executor = scope_executor<true>;

/// The scope that `executor` runs in, or null.
template <class Executor>
[[nodiscard]] asio_scope* scope_of([[maybe_unused]] const Executor& executor) noexcept
{
    if constexpr (std::is_same_v<Executor, asio::any_io_executor>) {
        return executor.target_type() == typeid(coroutine_executor)
                   ? &executor.template target<coroutine_executor>()->scope()
                   : nullptr;
    } else if constexpr (std::is_same_v<Executor, step_executor> ||
                         std::is_same_v<Executor, coroutine_executor>) {
        return &executor.scope();
    } else {
        return nullptr;
    }
}

/// Whether `executor` is that of `loop`, or of one of its scopes.
[[nodiscard]] inline bool runs_on(const asio::any_io_executor& executor,
                                  const asio_driver& loop) noexcept
{
    const asio_scope* const scope = scope_of(executor);
    return scope != nullptr ? &scope->driver() == &loop : executor == loop.executor();
}

} // namespace act::detail

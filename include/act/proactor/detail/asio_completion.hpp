#pragma once

// The bridge from a ticket to one of Asio's handlers.

#include <act/asio.hpp>
#include <act/core/detail/exemption.hpp>
#include <act/core/issuer.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/proactor/detail/scope_executor.hpp>
#include <act/proactor/detail/signature.hpp>
#include <act/proactor/detail/stored_handler.hpp>

#include ACT_ASIO_HEADER(associated_cancellation_slot.hpp)
#include ACT_ASIO_HEADER(associated_executor.hpp)
#include ACT_ASIO_HEADER(bind_allocator.hpp)
#include ACT_ASIO_HEADER(cancellation_type.hpp)
#include ACT_ASIO_HEADER(dispatch.hpp)
#include ACT_ASIO_HEADER(executor_work_guard.hpp)
#include ACT_ASIO_HEADER(system_executor.hpp)

#include <memory>
#include <tuple>
#include <utility>

namespace act::detail {

/// Sits in a handler's cancellation slot. It may outlive the operation and the proactor.
class slot_canceller {
public:
    slot_canceller(std::weak_ptr<asio_driver> driver, token target,
                   asio::cancellation_type supported, bool on_other_executor) noexcept
        : driver_{std::move(driver)},
          target_{target},
          supported_{supported},
          on_other_executor_{on_other_executor}
    {
    }

    void operator()(asio::cancellation_type type) const;

private:
    std::weak_ptr<asio_driver> driver_;
    token target_;
    asio::cancellation_type supported_;
    bool on_other_executor_;
};

/// Only the loop touches it. A cancel can get there before the start does.
struct moved_start {
    token issued;
    bool is_cancelled = false;
};

/// The same for an operation whose start is on its way to the loop.
class moved_start_canceller {
public:
    moved_start_canceller(std::weak_ptr<asio_driver> driver, std::shared_ptr<moved_start> target,
                          asio::cancellation_type supported) noexcept
        : driver_{std::move(driver)}, target_{std::move(target)}, supported_{supported}
    {
    }

    void operator()(asio::cancellation_type type) const;

private:
    std::weak_ptr<asio_driver> driver_;
    std::shared_ptr<moved_start> target_;
    asio::cancellation_type supported_;
};

[[nodiscard]] std::exception_ptr to_system_error(const act::error& error);

/// The parent for what the coroutine that is running on this loop awaits, or the null token.
[[nodiscard]] token parent_of_running_step(const asio_driver& loop);

/// An Asio handler as the handler of an `event`. It runs on its associated executor.
template <class Handler, class Shape>
class asio_completion {
    using value_type = typename Shape::value_type;
    using executor_type = asio::associated_executor_t<Handler, asio::any_io_executor>;
    using work_guard = asio::executor_work_guard<executor_type>;

    static constexpr bool has_own_executor =
        std::is_same_v<executor_type, asio::associated_executor_t<Handler, asio::system_executor>>;

    /// Such a handler has nothing of the coroutine that awaits the group, and only its name shows
    /// what it is.
    static constexpr bool is_in_parallel_group =
        !has_own_executor && name_has<Handler>("parallel_group_op_handler<");

public:
    using runs_once = void;

    [[nodiscard, gnu::always_inline]] static ticket<value_type>
    start(const issuer& loop, const std::shared_ptr<asio_driver>& driver, Handler&& handler,
          const options& chosen, asio::cancellation_type supported)
    {
        auto slot = asio::get_associated_cancellation_slot(handler);
        asio_completion completion{*driver, std::move(handler)};
        const bool on_other_executor = completion.other_executor_ != nullptr;
        options own{chosen.timeout, chosen.parent, chosen.group, chosen.label};
        if constexpr (is_in_parallel_group) {
            own.parent = chosen.parent ? chosen.parent : parent_of_running_step(*driver);
        } else if (has_own_executor && slot.is_connected() && !chosen.parent) {
            own.timeout = completion.limit(chosen.timeout);
            own.parent = completion.implicit_parent();
        }
        ticket<value_type> started = loop.start<value_type>(std::move(completion), own);
        if (started && slot.is_connected()) {
            slot.template emplace<slot_canceller>(driver, started.token(), supported,
                                                  on_other_executor);
        }
        return started;
    }

    /// From a thread that is not the loop's: `serve(ticket)` runs on the loop, after the start.
    template <bool IsDrain, class Initiator, class Serve>
    static void start_on_loop(const Initiator& loop, Handler&& handler, options chosen,
                              asio::cancellation_type supported, Serve serve)
    {
        const auto moved = std::make_shared<moved_start>();
        auto slot = asio::get_associated_cancellation_slot(handler);
        if (slot.is_connected()) {
            slot.template emplace<moved_start_canceller>(loop.driver(), moved, supported);
        }
        asio_completion made{*loop.driver(), std::move(handler)};
        const bool inherits = slot.is_connected() && !chosen.parent;
        chosen.timeout = inherits ? made.limit(chosen.timeout) : chosen.timeout;
        asio::post(loop.get_executor(), [loop, chosen, inherits, moved, serve = std::move(serve),
                                         completion = std::move(made)]() mutable {
            loop.run_in_turn([&] {
                chosen.parent = inherits ? completion.implicit_parent() : chosen.parent;
                const exemption for_start{IsDrain ? loop.state().get() : completion.exempt_on(),
                                          IsDrain ? admission::drain : admission::admitted_work};
                ticket<value_type> started =
                    loop.template start<value_type>(std::move(completion), chosen);
                moved->issued = started.token();
                if (moved->is_cancelled) {
                    loop.cancel(moved->issued);
                }
                serve(std::move(started));
            });
        });
    }

// For a handler that takes Boost's code, g++ warns that it chooses act::error's own conversion.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
    [[gnu::always_inline]] void operator()(event<value_type>&& done)
    {
        [[maybe_unused]] const auto for_step = enter_step();
        if constexpr (has_own_executor) {
            // The handler may be the scope's last owner, so the count is given back first.
            if (scope_ && !std::exchange(scope_, nullptr)->may_run()) [[unlikely]] {
                return;
            }
            if (other_executor_) {
                const auto allocator = asio::get_associated_allocator(handler_.get());
                auto call = [handler = handler_.take(), all = arguments(done)]() mutable {
                    std::apply(std::move(handler), std::move(all));
                };
                asio::dispatch(other_executor_->get_executor(),
                               asio::bind_allocator(allocator, std::move(call)));
                return;
            }
        }
        if constexpr (Shape::value_count == 1 && !io_object<value_type>) {
            handler_.take()(error_argument(done.error), std::move(done.value));
        } else {
            std::apply(handler_.take(), arguments(done));
        }
    }
#pragma GCC diagnostic pop

private:
    [[gnu::always_inline]] asio_completion(asio_driver& driver, Handler&& handler)
        : handler_(std::move(handler)), driver_{&driver}
    {
        if constexpr (has_own_executor) {
            const executor_type executor =
                asio::get_associated_executor(handler_.get(), driver.executor());
            if (is_loop(driver, executor)) {
                return;
            }
            if (asio_scope* const scope = scope_of(executor);
                scope != nullptr && &scope->driver() == &driver) {
                scope_ = scope->count_awaited();
            } else {
                other_executor_ = std::make_unique<work_guard>(executor);
            }
        }
    }

    // A step inherits only if a cancel can reach it, which a detached coroutine's cannot.
    [[nodiscard]] token implicit_parent() const
    {
        return scope_ ? scope_->parent_for_awaited() : token{};
    }

    [[nodiscard]] timeout limit(timeout own) const
    {
        const asio_scope* const foreign =
            other_executor_ ? scope_of(other_executor_->get_executor()) : nullptr;
        return foreign != nullptr ? foreign->limit_for_awaited(own) : own;
    }

    [[nodiscard]] exemption_if<has_own_executor> enter_step() const noexcept
    {
        if constexpr (has_own_executor) {
            if (scope_) {
                return scope_->enter_step();
            }
        }
        return {nullptr, admission::new_work};
    }

    [[nodiscard]] const scheduler* exempt_on() const noexcept
    {
        return scope_ ? scope_->exempt_on() : nullptr;
    }

    [[nodiscard]] static bool is_loop([[maybe_unused]] const asio_driver& driver,
                                      [[maybe_unused]] const executor_type& executor)
    {
        if constexpr (std::is_same_v<executor_type, asio::any_io_executor>) {
            return executor == driver.executor();
        } else if constexpr (std::is_convertible_v<executor_type, asio::any_io_executor>) {
            return asio::any_io_executor{executor} == driver.executor();
        } else {
            return false;
        }
    }

    [[gnu::always_inline]] static auto error_argument(act::error& error)
    {
        using form = typename Shape::error_type;
        if constexpr (std::is_same_v<form, thrown_error>) {
            return error ? to_system_error(error) : nullptr;
        } else if constexpr (std::is_same_v<form, std::exception_ptr>) {
            return to_exception(error);
        } else if constexpr (boost_code<form>) {
            return error.asio_code();
        } else {
            return form{std::move(error)};
        }
    }

    auto arguments(event<value_type>& done) const
    {
        auto error = error_argument(done.error);
        if constexpr (Shape::value_count == 0) {
            return std::make_tuple(std::move(error));
        } else if constexpr (Shape::value_count > 1) {
            return std::tuple_cat(std::make_tuple(std::move(error)), std::move(done.value));
        } else if constexpr (io_object<value_type>) {
            return std::make_tuple(std::move(error), done.value ? std::move(*done.value)
                                                                : value_type(driver_->executor()));
        } else {
            return std::make_tuple(std::move(error), std::move(done.value));
        }
    }

    struct no_driver {
        explicit no_driver(asio_driver* /*unused*/) noexcept {}
    };

    stored_handler<Handler> handler_;
    [[no_unique_address]] std::conditional_t<io_object<value_type>, asio_driver*, no_driver>
        driver_;
    /// If the handler is a step in one of this loop's scopes. Its executor keeps that alive.
    std::unique_ptr<asio_scope, asio_scope::awaited_operation> scope_;
    /// Keeps the handler's executor running, if that is not the loop's.
    std::unique_ptr<work_guard> other_executor_;
};

} // namespace act::detail

#pragma once

// The bridge from one of Asio's operations to a ticket.

#include <act/asio.hpp>
#include <act/core/ticket.hpp>
#include <act/proactor/detail/scope_executor.hpp>
#include <act/proactor/detail/signature.hpp>

#include ACT_ASIO_HEADER(async_result.hpp)
#include ACT_ASIO_HEADER(wait_traits.hpp)

#include <chrono>
#include <memory>
#include <utility>

// Only declared: a program that uses one has included it.
namespace ACT_ASIO_NAMESPACE {
template <class Clock, class WaitTraits, class Executor>
class basic_waitable_timer;
namespace ip {
template <class Protocol>
class basic_resolver_results;
template <class Protocol>
class basic_resolver_query;
} // namespace ip
namespace detail {
template <class Executor>
class initiate_co_spawn;
}
} // namespace ACT_ASIO_NAMESPACE

namespace act::detail {

template <class T>
inline constexpr bool is_tuple = false;

template <class... Elements>
inline constexpr bool is_tuple<std::tuple<Elements...>> = true;

/// An adapter such as `as_tuple` has put the error among the values. Asio reports every stop as a
/// cancel, so this replaces that with the real cause, such as a timeout.
template <class Value>
void replace_cancel([[maybe_unused]] Value& value,
                    [[maybe_unused]] const act::error& cause) noexcept
{
    if constexpr (error_code_type<Value>) {
        if (value == errc::cancelled) {
            value = cause.asio_code();
        }
    } else if constexpr (is_tuple<Value>) {
        std::apply([&](auto&... each) { (replace_cancel(each, cause), ...); }, value);
    }
}

/// An Asio handler, with the signature `void(Args...)`, that completes a scope's ticket.
template <class... Args>
class ticket_handler {
    using shape = shape_of<Args...>;

public:
    using value_type = typename shape::value_type;
    using executor_type = step_executor;
    using cancellation_slot_type = asio::cancellation_slot;

    explicit ticket_handler(std::shared_ptr<asio_scope> scope) noexcept : scope_{std::move(scope)}
    {
    }

    ticket_handler(ticket_handler&&) noexcept = default;

    /// Copies of its executor may keep the scope, but the operation is over.
    ~ticket_handler()
    {
        if (scope_) {
            scope_->end();
        }
    }

    [[nodiscard]] executor_type get_executor() const noexcept { return executor_type{scope_}; }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept
    {
        return scope_ ? scope_->slot() : cancellation_slot_type{};
    }

    void operator()(Args... args)
    {
        scope_->driver().run_in_turn([&] {
            if constexpr (shape::has_error) {
                finish(std::forward<Args>(args)...);
            } else {
                finish(std::error_code{}, std::forward<Args>(args)...);
            }
        });
    }

private:
    template <class Error, class... Values>
    void finish(const Error& error, Values&&... values)
    {
        stored_value<value_type> value(std::forward<Values>(values)...);
        auto work = ticket<value_type>::restore(std::move(scope_->work()));
        if constexpr (!shape::has_error) {
            if (work.stopped()) {
                replace_cancel(value, work.stop_reason());
            }
        }
        if (scope_->broke_stream()) [[unlikely]] {
            std::move(work).fail(errc::cancelled, std::move(value));
        } else if constexpr (std::is_same_v<Error, std::exception_ptr>) {
            const act::error outcome = error_of_coroutine(error, work);
            std::move(work).fail(outcome, std::move(value));
        } else {
            std::move(work).fail(error, std::move(value));
        }
    }

    std::shared_ptr<asio_scope> scope_;
};

/// A completion token that starts nothing, and only reveals an operation's initiation type.
struct initiation_probe {};

} // namespace act::detail

template <class Signature>
class act::asio::async_result<act::detail::initiation_probe, Signature> {
public:
    template <class Initiation, class... Args>
    static std::type_identity<std::decay_t<Initiation>> initiate(Initiation&&, Args&&...)
    {
        return {};
    }
};

namespace act::detail {

template <class Initiation, class Clock>
concept waits_on = std::is_same_v<
    std::type_identity<Initiation>,
    decltype(std::declval<asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>,
                                                     typename Initiation::executor_type>&>()
                 .async_wait(initiation_probe{}))>;

template <class Initiation, class... Args>
concept timer_wait = sizeof...(Args) == 1 && (waits_on<Initiation, std::chrono::steady_clock> ||
                                              waits_on<Initiation, std::chrono::system_clock>);

template <class Result, class... InitArgs>
inline constexpr bool is_name_lookup = false;

template <class Protocol, class Question>
inline constexpr bool is_name_lookup<asio::ip::basic_resolver_results<Protocol>, Question> =
    std::is_same_v<Question, asio::ip::basic_resolver_query<Protocol>> ||
    std::is_same_v<Question, typename Protocol::endpoint>;

/// Starts an Asio operation that completes `work`, unless `work` was refused.
template <class... Args, class T, class Initiation, class... InitArgs>
void start_asio_operation(const std::shared_ptr<asio_driver>& driver, ticket<T> work,
                          [[maybe_unused]] const options& chosen, Initiation&& initiation,
                          InitArgs&&... init_args)
{
    using initiation_type = std::decay_t<Initiation>;
    if (work.stopped()) {
        return;
    }
    // Asio cannot recall a timer that is already due, but nothing is lost by reporting the cancel.
    if constexpr (timer_wait<initiation_type, Args...>) {
        work.make_revocable();
    }
    // A lookup cannot be cancelled, but has its own copy of the name, so it is not waited for.
    if constexpr (!is_name_lookup<T, std::decay_t<InitArgs>...>) {
        work.hold();
    }
    std::shared_ptr<asio_scope> scope = asio_scope::make(driver);
    asio_scope::begin(scope, std::move(work));
    const auto start = [&](auto&& with) {
        ticket_handler<Args...> handler{std::move(scope)};
        driver->run_initiation([&] {
            std::forward<decltype(with)>(with)(std::move(handler),
                                               std::forward<InitArgs>(init_args)...);
        });
    };
    using spawn = asio::detail::initiate_co_spawn<asio::any_io_executor>;
    if constexpr (std::is_same_v<initiation_type, spawn>) {
        // A coroutine is resumed through its own executor, and not through its handler's.
        if (chosen.group.get() != nullptr && runs_on(initiation.get_executor(), *driver)) {
            if (const asio_scope* const outer = scope_of(initiation.get_executor());
                outer != nullptr && outer->adopter()) {
                scope->adopt_awaited();
            }
            start(initiation_type{coroutine_executor{scope}});
            return;
        }
    }
    start(std::forward<Initiation>(initiation));
}

} // namespace act::detail

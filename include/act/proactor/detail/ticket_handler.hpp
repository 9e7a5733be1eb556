#pragma once

// The bridge from one of Asio's operations to a ticket.

#include <act/core/ticket.hpp>
#include <act/proactor/detail/asio_driver.hpp>
#include <act/proactor/detail/signature.hpp>

#include <asio/async_result.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/wait_traits.hpp>

#include <chrono>
#include <memory>
#include <utility>

// Only declared: a program that waits on one has included it.
namespace asio {
template <class Clock, class WaitTraits, class Executor>
class basic_waitable_timer;
}

namespace act::detail {

struct recycle_signal {
    void operator()(asio::cancellation_signal* signal) const noexcept;
};

/// On the heap, because Asio's operation points into it while the handler moves about.
using signal_pointer = std::unique_ptr<asio::cancellation_signal, recycle_signal>;

/// Holds `work`, as Asio has the caller's buffers, and passes its cancellation to the signal.
void connect_to_signal(any_ticket& work, asio::cancellation_signal& signal);
/// The same, to a new signal.
[[nodiscard]] signal_pointer connect_signal(any_ticket& work);

/// An Asio handler, with the signature `void(Args...)`, that completes a ticket.
template <class... Args>
class ticket_handler {
    using shape = shape_of<Args...>;

public:
    using value_type = typename shape::value_type;
    using executor_type = asio::any_io_executor;
    using cancellation_slot_type = asio::cancellation_slot;

    ticket_handler(std::shared_ptr<asio_driver> driver, ticket<value_type> work)
        : driver_{std::move(driver)}, signal_{connect_signal(work)}, work_{std::move(work)}
    {
    }

    [[nodiscard]] executor_type get_executor() const noexcept { return driver_->executor(); }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept
    {
        return signal_ ? signal_->slot() : cancellation_slot_type{};
    }

    void operator()(Args... args)
    {
        driver_->run_in_turn([&] {
            if constexpr (shape::has_error) {
                finish(std::forward<Args>(args)...);
            } else {
                finish(act::error{}, std::forward<Args>(args)...);
            }
            signal_.reset(); // So that the handler's next operation reuses its memory.
        });
    }

private:
    template <class Error, class... Values>
    void finish(const Error& error, Values&&... values)
    {
        stored_value<value_type> value(std::forward<Values>(values)...);
        if constexpr (std::is_same_v<Error, std::exception_ptr>) {
            std::move(work_).fail(to_error(error), std::move(value));
        } else {
            std::move(work_).fail(error, std::move(value));
        }
    }

    std::shared_ptr<asio_driver> driver_;
    signal_pointer signal_;
    /// Last, so that it is back before the signal that its hook points to is gone.
    ticket<value_type> work_;
};

/// A completion token that starts nothing, and only reveals an operation's initiation type.
struct initiation_probe {};

} // namespace act::detail

template <class Signature>
class asio::async_result<act::detail::initiation_probe, Signature> {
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

/// Starts an Asio operation that completes `work`, unless `work` was refused.
template <class... Args, class T, class Initiation, class... InitArgs>
void start_asio_operation(const std::shared_ptr<asio_driver>& driver, ticket<T> work,
                          Initiation&& initiation, InitArgs&&... init_args)
{
    if (work.stopped()) {
        return;
    }
    // Asio cannot recall a timer that is already due, but nothing is lost by reporting the cancel.
    if constexpr (timer_wait<std::decay_t<Initiation>, Args...>) {
        work.make_revocable();
    }
    driver->run_initiation([&] {
        std::forward<Initiation>(initiation)(ticket_handler<Args...>{driver, std::move(work)},
                                             std::forward<InitArgs>(init_args)...);
    });
}

} // namespace act::detail

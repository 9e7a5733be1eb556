#pragma once

#include <act/proactor/detail/await_safety.hpp>
#include <act/services/detail/service_handle.hpp>
#include <act/sim/world.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace act::sim {

/// Each chance is from 0 to 1, for each operation.
struct service_faults {
    /// Each completion has a delay of its own, so they overtake each other.
    timeout min_delay = std::chrono::seconds::zero();
    timeout max_delay = std::chrono::milliseconds{10};
    /// The completion comes again, after another delay, with the operation's bare token.
    double repeat = 0;
    /// The completion never comes. Only a deadline, a cancel or a shutdown ends the operation.
    double lose = 0;
    /// The ticket is dropped after the delay, which gives `errc::abandoned`.
    double drop = 0;
};

struct service_statistics {
    std::uint64_t served = 0;
    std::uint64_t repeated = 0;
    std::uint64_t lost = 0;
    std::uint64_t dropped = 0;
};

/// Stands in for a service that cannot be trusted: it answers late and out of order, twice, or not
/// at all, and it ignores cancellation. Destroying it changes nothing that is under way.
class faulty_service {
public:
    using executor_type = initiator::executor_type;

    /// `loop` is a proactor of `in`. Throws `std::invalid_argument` for faults that make no sense.
    faulty_service(world& in, const initiator& loop, const service_faults& faults = {});

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Completes with `value`, faults allowing.
    ///
    /// Signature: `void(std::error_code, T)`. A cancel or timeout ends it at once, though a pointer
    /// operation waits for the delay, and then has its value.
    template <class Value, class Token = default_token,
              std::copy_constructible T = std::decay_t<Value>>
    auto async_echo(Value&& value, Token&& token = {})
    {
        act::detail::require_await_safe<Token, Value>();
        return handle_.async<T>(
            std::forward<Token>(token),
            [](faulty_service& self, ticket<T> work, T given) {
                self.complete(std::move(work), std::move(given));
            },
            static_cast<T>(std::forward<Value>(value)));
    }

    /// The same for a ticket of this loop, such as that of an RPC method.
    template <std::copy_constructible T>
    void complete(ticket<T> work, std::type_identity_t<T> value)
    {
        auto again = [loop = handle_.loop(), token = work.token(), value] {
            loop.complete(token, value);
        };
        serve(
            std::move(work),
            [value = std::move(value)](any_ticket erased) {
                ticket<T>::restore(std::move(erased)).complete(value);
            },
            std::move(again));
    }

    void complete(ticket<void> work);

    [[nodiscard]] const service_statistics& stats() const noexcept { return counts_; }

private:
    void serve(any_ticket work, act::detail::unique_function<void(any_ticket)> answer,
               act::detail::unique_function<void()> answer_again);
    [[nodiscard]] clock::duration next_delay();

    world& world_;
    detail::lease lease_ = world_.lease();
    act::detail::service_handle<faulty_service> handle_;
    service_faults faults_;
    service_statistics counts_;
};

} // namespace act::sim

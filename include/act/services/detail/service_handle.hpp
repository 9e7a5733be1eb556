#pragma once

#include <act/core/detail/exemption.hpp>
#include <act/proactor/initiator.hpp>

#include <memory>
#include <utility>

namespace act::detail {

/// A member of a service, through which its operations start. A lazy token, or a start from another
/// thread, can reach the loop after the service is gone: it then ends as `errc::cancelled`.
template <class Service>
class service_handle {
public:
    struct state {
        initiator loop;
        /// Loop only. Null once the service is destroyed.
        Service* service;
    };

    service_handle(const initiator& loop, Service& service)
        : state_{std::make_shared<state>(state{loop, &service})}
    {
    }

    service_handle(const service_handle&) = delete;
    service_handle& operator=(const service_handle&) = delete;
    ~service_handle() { reset(); }

    /// For a destructor that can run the user's code before it is done.
    void reset() noexcept { state_->service = nullptr; }

    [[nodiscard]] const initiator& loop() const noexcept { return state_->loop; }
    [[nodiscard]] std::shared_ptr<const state> watch() const noexcept { return state_; }

    /// `initiator::async` for `serve(service, ticket<T>, args...)`.
    template <class T, asio::cancellation_type Supported = terminal_or_partial, class Token,
              class Serve, class... Args>
    auto async(Token&& token, Serve serve, Args&&... args) const
    {
        // A tag starts at once, so it need not copy the shared pointer.
        auto held = [this] {
            if constexpr (instance_of<Token, tag>) {
                return state_.get();
            } else {
                return state_;
            }
        }();
        return loop().template async<T, Supported>(
            std::forward<Token>(token),
            [held = std::move(held), serve](ticket<T> work, auto&&... given) {
                if (held->service == nullptr) [[unlikely]] {
                    std::move(work).fail(errc::cancelled);
                } else {
                    serve(*held->service, std::move(work), std::forward<decltype(given)>(given)...);
                }
            },
            std::forward<Args>(args)...);
    }

    /// The same for `serve(service, ticket<void>)` that is a drain, which no limit refuses.
    template <class Token, class Serve>
    auto async_drain(Token&& token, Serve serve) const
    {
        return loop().template async<void>(
            std::forward<Token>(token), as_drain([held = state_, serve](ticket<void> drained) {
                held->service != nullptr ? serve(*held->service, std::move(drained))
                                         : std::move(drained).fail(errc::cancelled);
            }));
    }

    /// Fails a ticket that another proactor issued, since its cancel would come on another thread.
    [[nodiscard]] bool accepts(any_ticket& work) const noexcept
    {
        if (work && !loop().issued(work)) [[unlikely]] {
            std::move(work).fail(explain(
                errc::unsupported, "act: this ticket is of another proactor: use act::relay"));
            return false;
        }
        return static_cast<bool>(work);
    }

private:
    std::shared_ptr<state> state_;
};

} // namespace act::detail

#pragma once

#include <act/proactor/detail/await_safety.hpp>
#include <act/reference/registry.hpp>
#include <act/rpc/methods.hpp>
#include <act/services/detail/service_handle.hpp>

#include <concepts>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc {

/// Submits jobs, and passes each result once to the object that its reference names. It belongs to
/// its loop's thread. Destroying it cancels its references.
class job_consumer {
public:
    using executor_type = initiator::executor_type;

    explicit job_consumer(const initiator& loop, const registry_options& chosen = {});
    job_consumer(const job_consumer&) = delete;
    job_consumer& operator=(const job_consumer&) = delete;

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Takes results on a client that submits jobs, or on a server at the references' address.
    /// Either may outlive the consumer.
    void receive_on(methods& connection);

    /// As `registry::add`, for results that come as MessagePack. A `T` must own its bytes.
    template <class T, std::invocable<reference_event<T>> Handler>
    registration add(std::string name, Handler handler)
    {
        detail::require_receivable<T>();
        if constexpr (std::ranges::enable_borrowed_range<T>) {
            throw msgpack::type_error{}; // Refused above, and the registry would say so again.
        } else {
            registration added = registry_->add<T>(std::move(name), std::move(handler));
            added.accept<value_view>([]([[maybe_unused]] value_view result) {
                if constexpr (!std::is_void_v<T>) {
                    return result.as<T>();
                }
            });
            return added;
        }
    }

    /// To issue references, set their address and rotate keys.
    [[nodiscard]] registry& references() noexcept { return *registry_; }

    /// Calls `method(reply_to, args...)`, and completes when the provider has queued the job. If
    /// the call fails, times out or is cancelled, the object of `reply_to` gets that error too. If
    /// it never starts, that object gets `errc::cancelled`.
    ///
    /// Signature: `void(std::error_code)`. The arguments are encoded before this returns.
    /// Cancellation: terminal only.
    template <class Args = std::tuple<>, class Token = default_token>
    auto async_submit(const peer& provider, std::string_view method, const reference& reply_to,
                      Args&& args, Token&& token = {})
    {
        act::detail::require_await_safe<Token, Args>();
        return handle_.async<void, terminal_only>(
            std::forward<Token>(token),
            [](job_consumer& self, ticket<void> queued, const submission& job) {
                self.submit(std::move(queued), job);
            },
            submission{provider, std::string{method}, reply_to.text(),
                       value::of(std::tuple_cat(std::tie(reply_to.text()), std::as_const(args))),
                       cancel_unless_started(reply_to)});
    }

private:
    struct submission {
        peer provider;
        std::string method;
        std::string reply_to;
        value params;
        std::shared_ptr<bool> started;
    };

    /// Fails the reference when the last copy of the flag goes, unless it was set. An operation
    /// that is refused or never started calls nothing that could do so.
    [[nodiscard]] std::shared_ptr<bool> cancel_unless_started(const reference& reply_to) const;

    void submit(ticket<void> queued, const submission& job);

    act::detail::service_handle<job_consumer> handle_;
    std::shared_ptr<registry> registry_;
};

} // namespace act::rpc

#pragma once

#include <act/proactor/blocking.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/rpc/detail/encoding/kept_params.hpp>
#include <act/rpc/detail/protocol.hpp>
#include <act/rpc/detail/typed_call.hpp>
#include <act/rpc/method.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace act::rpc {
namespace detail {

[[noreturn]] inline void refuse_moved_client() noexcept
{
    act::detail::fatal("this client or peer was moved from: use the one that it was moved to");
}

} // namespace detail

/// The other end of a connection. Copies are cheap, and stay safe to use after it has closed: their
/// calls then end as `errc::disconnected`. It belongs to the loop's thread.
///
/// `params` is anything that packs as an array: a `std::tuple`, a vector, or a `request::params`.
/// A call to a declared `method` takes its arguments one by one instead. Optional ones at the end
/// may be left out, and are not sent if they are empty.
class peer {
public:
    using executor_type = initiator::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return get_protocol()->loop().get_executor();
    }

    /// Signature: `void(std::error_code, T)`. The params are copied or encoded before this returns,
    /// and so is what they view. A cancel or timeout ends the call at once, and reaches an `act`
    /// peer. The items of a method that streams come as events with `more` set.
    /// Cancellation: terminal only, since the method may have run.
    template <class T, class Params, class Token = default_token>
    [[gnu::always_inline]] auto async_call(std::string_view method, Params&& params,
                                           Token&& token = {}) const
    {
        return async_start<T>(method, false, std::forward<Params>(params),
                              std::forward<Token>(token));
    }

    /// The same for a ticket of this loop that is handed down a forwarded chain.
    template <class T, class Params>
    void forward_call(ticket<T> caller, std::string_view method, const Params& params) const
    {
        check_call<T, Params>();
        start_call(*get_protocol(), std::move(caller), method, false, params);
    }

    /// For a thread that is not the loop's: makes the call and waits, as `act::call_blocking` does.
    /// This object must outlive the wait, and is still to be destroyed on the loop's thread.
    template <class T, class Params>
    [[nodiscard]] event<T> call_blocking(std::string_view method, const Params& params,
                                         const act::options& chosen = {}) const
    {
        check_call<T, Params>();
        return act::call_blocking<T>(
            get_protocol()->loop(),
            [&](blocking_tag<T> waiting) { async_call<T>(method, params, std::move(waiting)); },
            chosen);
    }

    /// Queues a call that has no reply. An error means that it was not queued.
    template <class Params>
    act::error notify(std::string_view method, const Params& params) const
    {
        detail::require_params<Params>();
        return get_protocol()->notify(method, detail::payload::arguments(params));
    }

    /// `async_call(method, arguments..., token)`, where the token may be left out.
    template <class Result, class... Args, class... Given>
    [[gnu::always_inline]] auto async_call(const method<Result(Args...)>& declared,
                                           Given&&... given) const
    {
        using typed = detail::typed_call<Result(Args...), detail::then_token, Given...>;
        typed::check();
        typed call{std::forward<Given>(given)...};
        return async_start<Result>(declared.name(), declared.is_safe_to_repeat(), call.params(),
                                   call.last());
    }

    template <class T, class Result, class... Args, class... Given>
    void forward_call(ticket<T> caller, const method<Result(Args...)>& declared,
                      Given&&... given) const
    {
        static_assert(std::same_as<T, Result>,
                      "act: the ticket must be of the result that the method declares");
        using typed = detail::typed_call<Result(Args...), detail::then_nothing, Given...>;
        typed::check();
        typed call{std::forward<Given>(given)...};
        check_call<T, std::remove_cvref_t<decltype(call.params())>>();
        start_call(*get_protocol(), std::move(caller), declared.name(),
                   declared.is_safe_to_repeat(), call.params());
    }

    /// `call_blocking(method, arguments..., act::options{...})`, where the options may be left out.
    template <class Result, class... Args, class... Given>
    [[nodiscard]] event<Result> call_blocking(const method<Result(Args...)>& declared,
                                              Given&&... given) const
    {
        using typed = detail::typed_call<Result(Args...), detail::then_options, Given...>;
        typed::check();
        typed call{std::forward<Given>(given)...};
        return act::call_blocking<Result>(
            get_protocol()->loop(),
            [&](blocking_tag<Result> waiting) {
                async_start<Result>(declared.name(), declared.is_safe_to_repeat(), call.params(),
                                    std::move(waiting));
            },
            call.last());
    }

    template <class Result, class... Args, class... Given>
    act::error notify(const method<Result(Args...)>& declared, Given&&... given) const
    {
        using typed = detail::typed_call<Result(Args...), detail::then_nothing, Given...>;
        typed::check();
        typed call{std::forward<Given>(given)...};
        return notify(declared.name(), call.params());
    }

    /// Ends the calls in flight as `errc::disconnected`, cancels those being served, sends what
    /// else is queued, and closes for good.
    void close() const { get_protocol()->close(errc::disconnected); }

    [[nodiscard]] const endpoint& remote() const noexcept { return get_protocol()->remote(); }
    [[nodiscard]] bool is_connected() const noexcept
    {
        return get_protocol()->state().is_connected;
    }
    /// Whether the peer is known to be `act` too.
    [[nodiscard]] bool is_act() const noexcept { return get_protocol()->state().peer_is_act; }
    /// Whether calls go through a broker, to any replica, with no notice if that one dies.
    [[nodiscard]] bool is_brokered() const noexcept { return get_protocol()->state().is_brokered; }
    /// Why the last connection ended or could not be made.
    [[nodiscard]] act::error close_reason() const noexcept
    {
        return get_protocol()->close_reason();
    }
    /// Replies that were late, repeated or never asked for.
    [[nodiscard]] std::uint64_t strays() const noexcept { return get_protocol()->state().strays; }

    friend bool operator==(const peer&, const peer&) = default;

    /// For the library's own layers.
    explicit peer(std::shared_ptr<detail::protocol> over) noexcept : protocol_{std::move(over)} {}

protected:
    [[nodiscard]] const std::shared_ptr<detail::protocol>& get_protocol() const noexcept
    {
        if (!protocol_) [[unlikely]] {
            detail::refuse_moved_client();
        }
        return protocol_;
    }

private:
    template <class T, class Params>
    static constexpr void check_call()
    {
        detail::require_params<Params>();
        detail::require_receivable<T>();
    }

    template <class T, class Params, class Token>
    [[gnu::always_inline]] auto async_start(std::string_view method, bool is_safe, Params&& params,
                                            Token&& token) const
    {
        check_call<T, std::remove_cvref_t<Params>>();
        act::detail::require_await_safe<Token, Params>();
        // A lazy token may start the call when the name, the params and the client are gone.
        using kept = std::conditional_t<
            detail::may_dangle<Params, Token>,
            act::detail::kept_for<Token, Params,
                                  typename detail::kept_form<std::remove_cvref_t<Params>>::type>,
            Params&&>;
        using name =
            std::conditional_t<starts_at_once<Token>, std::string_view, detail::kept_text<16>>;
        auto held = [this] {
            if constexpr (starts_at_once<Token>) {
                return protocol_.get();
            } else {
                return protocol_;
            }
        }();
        return get_protocol()->loop().template async<T, terminal_only>(
            std::forward<Token>(token),
            [over = std::move(held), is_safe](ticket<T> caller, std::string_view called,
                                              const auto& given) {
                start_call(*over, std::move(caller), called, is_safe,
                           act::detail::content_of(given));
            },
            name{method}, static_cast<kept>(std::forward<Params>(params)));
    }

    template <class T, class Params>
    static void start_call(detail::protocol& over, ticket<T>&& caller, std::string_view method,
                           bool is_safe, const Params& params)
    {
        caller.default_label("call ", method);
        const detail::payload arguments = detail::payload::arguments(params);
        const detail::result_reader& result = detail::typed_result_reader<T>::instance;
        if (is_safe) {
            over.call_safe_to_repeat(std::move(caller), method, arguments, result);
        } else {
            over.call(std::move(caller), method, arguments, result);
        }
    }

    std::shared_ptr<detail::protocol> protocol_;
};

} // namespace act::rpc

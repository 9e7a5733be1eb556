#pragma once

#include <act/proactor/blocking.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/rpc/detail/encoding/kept_params.hpp>
#include <act/rpc/detail/protocol.hpp>
#include <act/rpc/detail/typed_call.hpp>
#include <act/rpc/interceptor.hpp>
#include <act/rpc/method.hpp>
#include <act/rpc/streams.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace act::rpc {
namespace detail {

[[noreturn]] inline void refuse_moved_client() noexcept
{
    act::detail::fatal("this client or peer was moved from: use the one that it was moved to");
}

/// What `peer::with` adds to each call.
struct call_extras {
    metadata sent;
    std::optional<reply_metadata> received;
};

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

    /// The same peer, whose calls and notifications also send `sent`. Its keys replace those that a
    /// call inherits.
    [[nodiscard]] peer with(const metadata& sent) const;
    [[nodiscard]] peer with(std::string_view key, std::string_view value) const;
    /// The same peer, whose calls put the metadata of their replies in `received`.
    [[nodiscard]] peer with(const reply_metadata& received) const;

    /// Signature: `void(std::error_code, T)`. The params are copied or encoded before this returns,
    /// and so is what they view. A cancel or timeout ends the call at once, and reaches an `act`
    /// peer. The items of a method that streams come as events with `more` set. If `T` is a
    /// `stream_reader`, an `upload` or a `duplex`, that is given at once, and has the call's
    /// deadline. Cancellation: terminal only, since the method may have run.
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
        start_call(std::move(caller), method, false, params);
    }

    /// For a thread that is not the loop's: makes the call and waits, as `act::call_blocking` does.
    /// This object must outlive the wait, and is still to be destroyed on the loop's thread.
    template <class T, class Params>
    [[nodiscard]] event<T> call_blocking(std::string_view method, const Params& params,
                                         const act::options& chosen = {}) const
    {
        static_assert(!detail::caller_stream<T>,
                      "act: a stream belongs to the loop's thread: use async_call");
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
        const detail::outgoing_request request{method, detail::payload::arguments(params)};
        return get_protocol()->interceptors || extras_ ? notify_with_extras(request)
                                                       : protocol_->notify(request);
    }

    /// `async_call(method, arguments..., token)`, where the token may be left out. A method that is
    /// declared with a `stream` gives the caller's end of that.
    template <class Result, class... Args, class... Given>
    [[gnu::always_inline]] auto async_call(const method<Result(Args...)>& declared,
                                           Given&&... given) const
    {
        using called = typename detail::called_as<Result(Args...)>::type;
        static_assert(!detail::declares_stream<called>,
                      "act: a caller's stream is the first argument of its method's declaration");
        if constexpr (!detail::declares_stream<called>) {
            using typed = detail::typed_call<called, detail::then_token, Given...>;
            typed::check();
            typed call{std::forward<Given>(given)...};
            return async_start<typename method<called>::result_type>(
                declared.name(), declared.is_safe_to_repeat(), call.params(), call.last());
        }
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
        start_call(std::move(caller), declared.name(), declared.is_safe_to_repeat(), call.params());
    }

    /// `call_blocking(method, arguments..., act::options{...})`, where the options may be left out.
    template <class Result, class... Args, class... Given>
    [[nodiscard]] event<Result> call_blocking(const method<Result(Args...)>& declared,
                                              Given&&... given) const
    {
        if constexpr (detail::declares_stream<Result(Args...)>) {
            detail::require_no_stream<Result(Args...)>();
            return {};
        } else {
            using typed = detail::typed_call<Result(Args...), detail::then_options, Given...>;
            typed::check();
            typed call{std::forward<Given>(given)...};
            return act::call_blocking<Result>(
                get_protocol()->loop(),
                [&](blocking_tag<Result> waiting) {
                    async_start<Result>(declared.name(), declared.is_safe_to_repeat(),
                                        call.params(), std::move(waiting));
                },
                call.last());
        }
    }

    template <class Result, class... Args, class... Given>
    act::error notify(const method<Result(Args...)>& declared, Given&&... given) const
    {
        detail::require_no_stream<Result(Args...)>();
        using typed = detail::typed_call<Result(Args...), detail::then_nothing, Given...>;
        typed::check();
        typed call{std::forward<Given>(given)...};
        return notify(declared.name(), call.params());
    }

    /// Ends the calls in flight as `errc::disconnected`, cancels those being served, sends what
    /// else is queued, and closes for good.
    void close() const { get_protocol()->close(errc::disconnected); }

    [[nodiscard]] const endpoint& remote() const noexcept { return get_protocol()->remote(); }
    /// Who it is, if it is connected over TLS and its certificate was verified.
    [[nodiscard]] std::optional<act::certificate> certificate() const
    {
        return get_protocol()->peer_certificate();
    }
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

    /// Whether both are one connection, whatever `with` has added.
    friend bool operator==(const peer& left, const peer& right) noexcept
    {
        return left.protocol_ == right.protocol_;
    }

    /// \cond
    // For the library's own layers.
    explicit peer(std::shared_ptr<detail::protocol> over) noexcept : protocol_{std::move(over)} {}

    [[nodiscard]] const initiator& loop() const noexcept { return get_protocol()->loop(); }

    /// Sends `request` with the metadata that is due, through the interceptors.
    [[gnu::always_inline]] void start(any_ticket&& caller,
                                      const detail::outgoing_request& request) const
    {
        if (get_protocol()->interceptors || extras_ || caller.context() != nullptr) [[unlikely]] {
            call_with_extras(std::move(caller), request);
        } else {
            protocol_->call(std::move(caller), request);
        }
    }

    [[nodiscard]] const std::shared_ptr<detail::protocol>& get_protocol() const noexcept
    {
        if (!protocol_) [[unlikely]] {
            detail::refuse_moved_client();
        }
        return protocol_;
    }
    /// \endcond

protected:
    /// Has each call and notification go through `interceptor` before it is sent, after the
    /// interceptors that were added before. That holds for every copy of this peer. It has one of
    /// two forms:
    ///
    ///     void interceptor(intercepted_call&);
    ///     asio::awaitable<void> interceptor(intercepted_call&);
    template <class Interceptor>
    void intercept(Interceptor interceptor)
    {
        if (!get_protocol()->interceptors) {
            protocol_->interceptors = std::make_shared<detail::interceptor_chain>();
        }
        protocol_->interceptors->add(std::move(interceptor));
    }

    /// For the destructor of the owner.
    static void end_interceptors(detail::protocol& of) noexcept;

private:
    template <class T, class Params>
    static constexpr void check_call()
    {
        detail::require_params<Params>();
        if constexpr (!detail::caller_stream<T>) {
            detail::require_receivable<T>();
        }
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
                return this;
            } else {
                return std::optional{*this};
            }
        }();
        return get_protocol()->loop().template async<T, terminal_only>(
            std::forward<Token>(token),
            [over = std::move(held), is_safe](ticket<T> caller, std::string_view called,
                                              const auto& given) {
                over->start_call(std::move(caller), called, is_safe,
                                 act::detail::content_of(given));
            },
            name{method}, static_cast<kept>(std::forward<Params>(params)));
    }

    template <class T, class Params>
    void start_call(ticket<T>&& caller, std::string_view method, bool is_safe,
                    const Params& params) const
    {
        detail::outgoing_request request{.method = method,
                                         .arguments = detail::payload::arguments(params),
                                         .is_safe_to_repeat = is_safe};
        if constexpr (detail::caller_stream<T>) {
            T opened{detail::open_streams(*this, caller, request, T::direction)};
            std::move(caller).complete(std::move(opened));
        } else {
            caller.default_label("call ", method);
            request.result = &detail::typed_result_reader<T>::instance;
            start(std::move(caller), request);
        }
    }

    void call_with_extras(any_ticket caller, detail::outgoing_request request) const;
    act::error notify_with_extras(detail::outgoing_request request) const;

    std::shared_ptr<detail::protocol> protocol_;
    /// Null unless this came from `with`.
    std::shared_ptr<const detail::call_extras> extras_;
};

} // namespace act::rpc

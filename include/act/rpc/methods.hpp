#pragma once

#include <act/asio.hpp>
#include <act/rpc/detail/bound_method.hpp>
#include <act/rpc/interceptor.hpp>
#include <act/rpc/method.hpp>
#include <act/rpc/peer.hpp>

// For callers and methods that are coroutines.
#include ACT_ASIO_HEADER(co_spawn.hpp)
#include ACT_ASIO_HEADER(use_awaitable.hpp)

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace act::rpc {

/// What a server, or a client, does when its peer calls. Everything here runs on the loop.
class methods {
public:
    methods(const methods&) = delete;
    methods& operator=(const methods&) = delete;

    /// Binds a name, once, to a callable of one of three forms:
    ///
    ///     T method(Args...);                      // answers at once
    ///     void method(act::ticket<T>, Args...);   // answers later, or streams with `emit`
    ///     asio::awaitable<T> method(Args...);     // a cancel is its terminal cancellation
    ///
    /// The last two may take a `stream_reader<T>` for the caller's stream, and a coroutine that
    /// returns nothing a `stream_writer<T>` for its own.
    /// Each may also take a `const request&`. An exception fails the call. An argument
    /// that is a view, such as `std::string_view`, lasts as long as the `request`. A
    /// coroutine is cancelled when its connection closes. Once this object or its proactor is
    /// destroyed, it is never resumed: its frame is destroyed when what it awaits has ended.
    /// A caller may leave out `std::optional` arguments at the end.
    template <class Function>
    void bind(std::string name, Function function)
    {
        table()->add(std::move(name), detail::make_method<false>(std::move(function)));
    }

    /// The same for a declared method, whose arguments and result the callable must have.
    template <class Signature, class Function>
    void bind(const method<Signature>& declared, Function function)
    {
        if constexpr (detail::has_fixed_params<Function>) {
            detail::require_declared<Signature>(
                std::type_identity<detail::signature_of<Function>>{});
        }
        table()->add(std::string{declared.name()}, detail::make_method<false>(std::move(function)));
    }

    /// The same for every name that is not bound. It finds the arguments in its `request`.
    template <class Function>
    void bind_any(Function function)
    {
        table()->set_catch_all(detail::make_method<true>(std::move(function)));
    }

    /// Has each call and notification go through `interceptor` before its method, after the
    /// interceptors that were added before. It has one of two forms:
    ///
    ///     void interceptor(intercepted_call&);
    ///     asio::awaitable<void> interceptor(intercepted_call&);
    template <class Interceptor>
    void intercept(Interceptor interceptor)
    {
        if (!table()->interceptors) {
            table()->interceptors = std::make_shared<detail::interceptor_chain>();
        }
        table()->interceptors->add(std::move(interceptor));
    }

    /// Has the children of each call send this key of its metadata on. No other key travels beyond
    /// one hop, except those of a W3C trace. Throws as `metadata::set` does.
    void forward_metadata(std::string_view key)
    {
        table()->forwarded_keys.push_back(metadata::checked_key(key));
    }

    /// When a connection is ready.
    void on_open(act::detail::unique_function<void(const peer&)> hook)
    {
        table()->on_open = std::move(hook);
    }

    /// When a connection has ended, or could not be made, with the reason. An ordinary end is
    /// `errc::disconnected`. The owner's destructor does not call it.
    void on_close(act::detail::unique_function<void(const peer&, act::error)> hook)
    {
        table()->on_close = std::move(hook);
        table()->announce_listening();
    }

    /// When a method fails for a notification, which has no caller to tell.
    void on_notification_error(act::detail::unique_function<void(const peer&, act::error)> hook)
    {
        table()->on_notification_error = std::move(hook);
    }

    /// When a method or a job lets out an exception that was not raised on purpose, with `explain`.
    /// The caller gets `errc::failed` and the report's id. Without a hook, the report is a line on
    /// the standard error.
    void on_exception(act::detail::unique_function<void(const exception_report&)> hook)
    {
        table()->on_exception = std::move(hook);
    }

    /// Sends callers the text of such an exception, and makes no report. For trusted callers only.
    void reveal_exceptions() { table()->reveals_exceptions = true; }

protected:
    methods() = default;
    methods(methods&&) noexcept = default;
    ~methods() = default;

    void swap_table(methods& other) noexcept { table_.swap(other.table_); }

    [[nodiscard]] const std::shared_ptr<detail::method_table>& table() const noexcept
    {
        if (!table_) [[unlikely]] {
            detail::refuse_moved_client();
        }
        return table_;
    }

private:
    std::shared_ptr<detail::method_table> table_ = std::make_shared<detail::method_table>();
};

} // namespace act::rpc

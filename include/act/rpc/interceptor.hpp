#pragma once

#include <act/asio.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/proactor/group.hpp>
#include <act/rpc/metadata.hpp>
#include <act/rpc/remaining_time.hpp>
#include <act/rpc/value.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)

#include <concepts>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace act::rpc {

class peer;

namespace detail {
class interceptor_chain;
class method_table;
class protocol;
} // namespace detail

/// A call or a notification, as the interceptors of either end see it. It lasts until they and its
/// `on_end` hooks have run, so a hook may capture it by reference. It belongs to the loop's thread.
class intercepted_call {
public:
    using end_hook = act::detail::unique_function<void(const act::error&)>;

    intercepted_call(const intercepted_call&) = delete;
    intercepted_call& operator=(const intercepted_call&) = delete;

    [[nodiscard]] const std::string& method() const noexcept { return method_; }
    /// The array of arguments. In an `on_end` hook it is nil.
    [[nodiscard]] value_view params() const noexcept { return params_; }
    [[nodiscard]] bool is_notification() const noexcept { return is_notification_; }
    [[nodiscard]] timeout time_left() const noexcept { return time_left_; }
    /// At a server the caller, and at a client the server.
    [[nodiscard]] peer other_end() const;

    /// Of the request. Later interceptors see a change, and so does the method.
    [[nodiscard]] rpc::metadata& metadata() noexcept { return metadata_; }
    /// At a server, what will go with the reply. At a client, what came with it, for `on_end`.
    [[nodiscard]] rpc::metadata& reply_metadata() noexcept { return reply_metadata_; }

    /// Has the call end with `error` once this interceptor returns, as its exception would. Neither
    /// the later interceptors nor the method run.
    void refuse(const act::error& error) noexcept { refusal_ = error ? error : errc::failed; }

    /// Calls `hook(outcome)` once, when the call has ended in whatever way. The last that was added
    /// runs first. None runs once the server or client is being destroyed.
    void on_end(end_hook hook);

protected:
    /// Without a `chain`, no interceptor sees it.
    intercepted_call(detail::protocol& over, std::shared_ptr<detail::interceptor_chain> chain,
                     std::string_view method, bool is_notification);
    ~intercepted_call() = default;

    /// Runs the interceptors that come before the first coroutine. False if there is one.
    [[nodiscard]] bool run_leading();
    /// Runs the others. Their exceptions leave through it.
    [[nodiscard]] asio::awaitable<void> run_rest();
    /// Runs the hooks, unless that was done. `methods` hears of their exceptions, and may be null.
    void finish(const act::error& outcome, const std::shared_ptr<detail::method_table>& methods);

    detail::protocol& protocol_;
    std::shared_ptr<detail::interceptor_chain> chain_;
    std::string method_;
    value_view params_;
    remaining_time time_left_;
    rpc::metadata metadata_;
    rpc::metadata reply_metadata_;
    act::error refusal_;
    /// Set once it has ended.
    std::optional<act::error> outcome_;

private:
    [[nodiscard]] bool has_next() const noexcept;

    std::vector<end_hook> hooks_;
    std::size_t next_ = 0;
    bool is_notification_;
};

namespace detail {

/// The interceptors of one server or client, in their order.
class interceptor_chain {
public:
    /// One of the two is set.
    struct step {
        act::detail::unique_function<void(intercepted_call&)> at_once;
        act::detail::unique_function<asio::awaitable<void>(intercepted_call&)> coroutine;
    };

    template <class Interceptor>
    void add([[maybe_unused]] Interceptor interceptor)
    {
        constexpr bool is_plain = returns<Interceptor, void>;
        constexpr bool is_coroutine = returns<Interceptor, asio::awaitable<void>>;
        static_assert(is_plain || is_coroutine,
                      "act: an interceptor takes an act::rpc::intercepted_call&, and returns void "
                      "or asio::awaitable<void>; to refuse the call, use its refuse(error)");
        if constexpr (is_plain) {
            steps.push_back({std::move(interceptor), {}});
        } else if constexpr (is_coroutine) {
            steps.push_back({{}, std::move(interceptor)});
        }
    }

    /// No interceptor or hook runs afterwards, and no coroutine of theirs is resumed.
    void on_owner_destroyed() noexcept
    {
        is_owner_destroyed = true;
        coroutines.reset();
    }

    /// A deque, since an interceptor may add another.
    std::deque<step> steps;
    bool is_owner_destroyed = false;
    /// A client's. Those of a server run as its methods do.
    std::optional<group> coroutines;

private:
    template <class Interceptor, class Result>
    static constexpr bool returns = requires(Interceptor& interceptor, intercepted_call& call) {
        { interceptor(call) } -> std::same_as<Result>;
    };
};

} // namespace detail
} // namespace act::rpc

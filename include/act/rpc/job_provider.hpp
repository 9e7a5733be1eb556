#pragma once

#include <act/reference/reference.hpp>
#include <act/rpc/server.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc {

struct job_options {
    /// Jobs that are running or await their acknowledgement. One more is not queued. The last
    /// eighth is kept for consumers that have few.
    std::size_t max_jobs = 65'536;
    /// A provider cannot verify a reference's expiry, so it keeps no job for longer than this.
    timeout max_lifetime = std::chrono::hours{24};
    /// For each attempt to deliver.
    timeout attempt_timeout = std::chrono::seconds{30};
    /// The pause between attempts doubles from the first to the last, and jitter cuts it by up to
    /// half.
    timeout first_backoff = std::chrono::milliseconds{50};
    timeout last_backoff = std::chrono::seconds{5};
    /// For the connections to allowed addresses.
    options dialling = {};
};

namespace detail {

class job_queue;

using job_starter = act::detail::unique_function<void(const initiator&, ticket<value>)>;

/// The handler of a job's work, which packs the result for delivery.
template <class T>
struct pack_result {
    using runs_once = void;

    void operator()(event<T>&& done)
    {
        if (done.error) {
            std::move(packed).fail(done.error);
            return;
        }
        try {
            if constexpr (std::is_void_v<T>) {
                std::move(packed).complete(value{});
            } else {
                // An optional `event::value` packs as what it holds.
                std::move(packed).complete(value::of(done.value));
            }
        } catch (...) {
            std::move(packed).fail(to_error(std::current_exception()));
        }
    }

    ticket<value> packed;
};

/// What a job keeps of an argument until its work starts.
template <class Arg>
using kept_argument =
    std::conditional_t<request_param<Arg>, owned_request, std::remove_cvref_t<Arg>>;

template <class Kept>
decltype(auto) pass_argument(Kept& kept) noexcept
{
    if constexpr (std::is_same_v<Kept, owned_request>) {
        return kept.view();
    } else {
        return std::move(kept);
    }
}

} // namespace detail

/// Takes jobs through a server's methods, and delivers each result to the reference that came with
/// its job. It belongs to its loop's thread.
class job_provider {
public:
    using executor_type = initiator::executor_type;

    /// Gets a job that was given up with no acknowledgement, and why. It must not throw.
    using undelivered_hook = std::function<void(const reference&, act::error)>;

    /// `front` and the proactor may be destroyed first. After `front` has gone, `bind` does
    /// nothing.
    job_provider(const initiator& loop, server& front, undelivered_hook on_undelivered,
                 const job_options& chosen = {});
    job_provider(const job_provider&) = delete;
    job_provider& operator=(const job_provider&) = delete;

    /// Cancels the jobs that are left, and gives each to the hook before it returns.
    ~job_provider();

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Binds the method `name(reference, Args...)`, which answers "queued" at once, to
    /// `void work(act::ticket<T>, Args...)`. The ticket may be completed on any thread, and is
    /// stopped when the reference expires. The arguments and the result must own their bytes.
    /// In a burst, or for a consumer that is not taking its results, `work` is called later.
    template <class Work>
    void bind(std::string name, Work work)
    {
        bind_as(std::move(name), std::move(work), std::type_identity<detail::signature_of<Work>>{});
    }

    /// Lets results be sent to `address` once their own connection is gone, if their reference
    /// names it as `address.to_string()` does. Nothing else is ever dialled. A named endpoint may
    /// end in `.*`, which matches any last part.
    void allow(const endpoint& address);

    /// How many jobs are running or await their acknowledgement.
    [[nodiscard]] std::size_t size() const noexcept;

    /// Refuses new jobs, and completes once each of the others is acknowledged or given up. Work
    /// that outlasts `grace` is cancelled, and its consumer gets `errc::shut_down`.
    ///
    /// Signature: `void(std::error_code)`. A cancel or timeout also ends `grace`.
    template <class Token = default_token>
    auto async_drain(timeout grace, Token&& token = {})
    {
        return handle_.async_drain(std::forward<Token>(token),
                                   [grace](job_provider& self, ticket<void> drained) {
                                       self.drain(grace, std::move(drained));
                                   });
    }

    /// The same for a ticket of this loop.
    void drain(timeout grace, ticket<void> drained);

private:
    template <class Work, class T, class... Args>
    void bind_as(std::string name, Work work,
                 std::type_identity<std::function<void(ticket<T>, Args...)>> /*signature*/)
    {
        detail::require_packable_later<T>();
        (detail::enforce<detail::owned_argument, std::remove_cvref_t<Args>>(), ...);
        if (front_lifetime_.expired()) {
            return;
        }
        front_->bind(
            std::move(name),
            [queue = std::weak_ptr{queue_}, shared = std::make_shared<Work>(std::move(work))](
                const request& call, std::string_view reply_to, std::remove_cvref_t<Args>... args) {
                std::tuple<detail::kept_argument<Args>...> kept{std::move(args)...};
                return enqueue(queue, call, reply_to,
                               [shared, kept = std::move(kept)](const initiator& loop,
                                                                ticket<value> packed) mutable {
                                   start<T>(loop, *shared, kept, std::move(packed));
                               });
            });
    }

    template <class T, class Work, class... Kept>
    static void start(const initiator& loop, Work& work, std::tuple<Kept...>& args,
                      ticket<value> packed)
    {
        const act::options as_child{.parent = packed.token()};
        std::apply(
            [&](Kept&... each) {
                loop.async<T>(loop.by_index(detail::pack_result<T>{std::move(packed)}, as_child),
                              std::ref(work), detail::pass_argument(each)...);
            },
            args);
    }

    /// Gives the method's answer, or throws why the job was not queued.
    static std::string_view enqueue(const std::weak_ptr<detail::job_queue>& queue,
                                    const request& call, std::string_view reply_to,
                                    detail::job_starter start);

    act::detail::service_handle<job_provider> handle_;
    server* front_;
    std::weak_ptr<const void> front_lifetime_;
    std::shared_ptr<detail::job_queue> queue_;
};

} // namespace act::rpc

#pragma once

#include <act/proactor/detail/await_safety.hpp>
#include <act/reduce/detail/fan_out.hpp>
#include <act/reduce/detail/local_partition.hpp>
#include <act/reduce/detail/ownership.hpp>
#include <act/reduce/detail/remote_partition.hpp>
#include <act/reduce/handler.hpp>
#include <act/reduce/options.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::reduce {

/// Runs a `handler` or a `for_each` over named partitions, here and in other processes.
///
/// It belongs to its proactor's thread or strand. Destroying it cancels its runs. A partition whose
/// pool or client has been destroyed is missing from a run.
///
/// Partitions merge in the order in which they were added. Adding one throws
/// `std::invalid_argument` if its name is empty, has a dot, or is taken.
template <class Handler>
class reducer {
    using steps = detail::steps<Handler>;
    using partition = detail::partition<steps>;

public:
    using executor_type = initiator::executor_type;
    using result_type = typename steps::result;
    using parameter_type = typename steps::parameter;

    reducer(const initiator& loop, Handler chosen)
        : handle_{loop, *this},
          definition_{std::make_shared<detail::definition<steps>>(loop, steps{std::move(chosen)})}
    {
    }

    reducer(const reducer&) = delete;
    reducer& operator=(const reducer&) = delete;
    ~reducer() { definition_->runs.cancel(); }

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Adds objects that the threads of `pool` evaluate. An element may also be a `weak_ptr`, a
    /// pointer or an optional, which is skipped if it is empty when its turn comes.
    ///
    /// `objects` is a sized random-access range that is moved in, or a `std::shared_ptr` to one,
    /// which may change between runs. Throws `std::invalid_argument` for a pool of another
    /// proactor.
    template <class Objects>
    void add_local(const std::string& name, thread_pool& pool, Objects&& objects,
                   const local_options& chosen = {})
    {
        if constexpr (!detail::shared_pointer<Objects> && !detail::owns_elements<Objects>()) {
            static_assert(act::detail::allowed<Objects>,
                          "act: a reducer cannot borrow its objects: pass std::move(objects), or "
                          "a std::shared_ptr to them");
        } else {
            auto kept = detail::keep(std::forward<Objects>(objects));
            static_assert(std::ranges::random_access_range<decltype(*kept)> &&
                              std::ranges::sized_range<decltype(*kept)>,
                          "act: a partition must be a sized random-access range, such as a vector");
            if (pool.loop() != loop()) {
                throw std::invalid_argument{"the pool belongs to another proactor"};
            }
            add_member(definition_->names.add(name), /*is_local=*/true,
                       detail::local_partition<steps>(pool, std::move(kept), chosen));
        }
    }

    /// Adds a partition that a worker serves under the same name. `client` is an `rpc::client` or
    /// `rpc::peer`. Anything else with `async_call<T>(method, arguments, tag)` is moved in, or
    /// comes in a `std::shared_ptr`.
    ///
    /// It gets one attempt. Through a broker, a `handler` gets the default `backup_policy`.
    template <class Client>
    void add_remote(const std::string& name, Client&& client)
    {
        with_client(std::forward<Client>(client), [&]<class Kept>(std::shared_ptr<Kept> kept) {
            if constexpr (detail::may_be_brokered<Kept> && !std::is_void_v<result_type>) {
                if (kept->is_brokered()) {
                    add_with_backups(name, std::move(kept), backup_policy{});
                    return;
                }
            }
            add_with_retries(name, std::vector{std::move(kept)}, fail_over(1));
        });
    }

    template <class Client>
    void add_remote(const std::string& name, Client&& client, const retry_policy& policy)
    {
        with_client(std::forward<Client>(client), [&](auto kept) {
            add_with_retries(name, std::vector{std::move(kept)}, policy);
        });
    }

    template <class Client, std::same_as<backup_policy> Policy>
    void add_remote(const std::string& name, Client&& client, const Policy& policy)
    {
        with_client(std::forward<Client>(client),
                    [&](auto kept) { add_with_backups(name, std::move(kept), policy); });
    }

    /// The same for workers that hold the same objects. They are tried in turn, and one that has
    /// failed goes last. Only one answer counts. By default each is asked once: when the one
    /// before fails or, except for a `for_each`, is slow. A `for_each` may visit an object more
    /// than once. An element is a client as above, or a pointer to an `rpc::client`.
    template <class Client>
    void add_replicas(const std::string& name, std::vector<Client> replicas,
                      const std::optional<retry_policy>& policy = {})
    {
        if (replicas.empty()) {
            throw std::invalid_argument{"partition '" + name + "' needs at least one worker"};
        }
        if constexpr (detail::can_keep_client<Client>) {
            std::vector<decltype(detail::keep_client(std::declval<Client>()))> kept;
            kept.reserve(replicas.size());
            for (Client& each : replicas) {
                kept.push_back(detail::keep_client(std::move(each)));
            }
            // A replica that is merely slow must not have its side effects repeated.
            add_with_retries(name, std::move(kept),
                             std::is_void_v<result_type> && !policy
                                 ? std::optional{fail_over(replicas.size())}
                                 : policy);
        } else {
            detail::refuse_client<Client>();
        }
    }

    /// Makes this process a worker: binds the method `HANDLER.PARTITION` for each local partition
    /// added so far. `server` is anything with `bind`, such as an `rpc::server`, and may outlive
    /// the reducer.
    template <class Server>
    void serve(Server& server) const
    {
        for (const member& each : members_) {
            if (each.is_local) {
                server.bind(each.method, detail::as_method<steps>(served{definition_, each.start}));
            }
        }
    }

    /// Evaluates every object of every partition, and merges the results.
    ///
    /// Signature: `void(std::error_code, result_type)`. An error names the missing partitions, and
    /// never comes with a partial result.
    /// Cancellation: terminal only. It reaches every worker, and each thread stops after the object
    /// in hand. The handler waits for this process's threads.
    template <std::convertible_to<parameter_type> Given = parameter_type,
              class Token = default_token>
    auto async_run(Given&& parameter, Token&& token = {}) const
    {
        act::detail::require_await_safe<Token, Given>();
        return handle_.template async<result_type, terminal_only>(
            std::forward<Token>(token),
            [](const reducer& self, ticket<result_type> work, parameter_type given) {
                self.run(std::move(work), std::move(given));
            },
            static_cast<parameter_type>(std::forward<Given>(parameter)));
    }

    template <std::same_as<std::string_view> Text, class Token = default_token>
        requires std::same_as<parameter_type, std::string>
    auto async_run(Text parameter, Token&& token = {}) const
    {
        return async_run(std::string{parameter}, std::forward<Token>(token));
    }

    template <class Token = default_token>
        requires std::same_as<parameter_type, detail::no_parameter>
    auto async_run(Token&& token = {}) const
    {
        return async_run({}, std::forward<Token>(token));
    }

    /// The same for a service that already has a ticket. One of another proactor is refused.
    void run(ticket<result_type> work, parameter_type parameter) const
    {
        if (!handle_.accepts(work)) {
            return;
        }
        work.on_cancel(nullptr); // The service that set the earlier hook may be destroyed first.
        work.default_label("reduce");
        detail::fan_out<steps>(
            loop(), std::move(work), invoke(definition_, std::move(parameter)), members_.size(),
            [this](std::size_t index) -> const partition& { return *members_[index].start; });
    }

private:
    struct member {
        std::string method;
        std::shared_ptr<const partition> start;
        bool is_local;
    };

    /// A local partition, as a server holds it.
    struct served {
        void operator()(ticket<result_type> work, parameter_type parameter) const
        {
            if (const auto alive = start.lock()) {
                (*alive)(std::move(work), invoke(definition.lock(), std::move(parameter)));
            } else {
                std::move(work).fail(explain(errc::unknown_object, "no longer served"));
            }
        }

        std::weak_ptr<detail::definition<steps>> definition;
        std::weak_ptr<const partition> start;
    };

    [[nodiscard]] const initiator& loop() const noexcept { return handle_.loop(); }

    /// Gives `add` a `std::shared_ptr` to something that makes the client's calls.
    template <class Client, class Add>
    static void with_client([[maybe_unused]] Client&& client, [[maybe_unused]] Add add)
    {
        if constexpr (detail::can_keep_client<Client>) {
            add(detail::keep_client(std::forward<Client>(client)));
        } else {
            detail::refuse_client<Client>();
        }
    }

    template <class Client>
    void add_with_retries(const std::string& name, std::vector<std::shared_ptr<Client>> replicas,
                          const std::optional<retry_policy>& policy)
    {
        const std::string method = definition_->names.add(name);
        add_member(method, /*is_local=*/false,
                   detail::remote_partition<steps>(loop(), method, std::move(replicas), policy));
    }

    template <class Client>
    void add_with_backups(const std::string& name, std::shared_ptr<Client> client,
                          const backup_policy& policy)
    {
        const std::string method = definition_->names.add(name);
        add_member(method, /*is_local=*/false,
                   detail::hedged_partition<steps>(loop(), method, std::move(client), policy));
    }

    void add_member(const std::string& method, bool is_local, partition start)
    {
        members_.push_back({method, std::make_shared<const partition>(std::move(start)), is_local});
    }

    static detail::shared_invocation<steps>
    invoke(std::shared_ptr<detail::definition<steps>> shared, parameter_type&& parameter)
    {
        return std::make_shared<const detail::invocation<steps>>(std::move(shared),
                                                                 std::move(parameter));
    }

    act::detail::service_handle<const reducer> handle_;
    std::shared_ptr<detail::definition<steps>> definition_;
    std::vector<member> members_;
};

} // namespace act::reduce

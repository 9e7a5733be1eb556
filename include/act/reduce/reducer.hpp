#pragma once

#include <act/reduce/detail/fan_out.hpp>
#include <act/reduce/detail/local_partition.hpp>
#include <act/reduce/detail/remote_partition.hpp>
#include <act/reduce/handler.hpp>
#include <act/reduce/options.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::reduce {

/// Runs a `handler` or a `for_each` over named partitions, here and in other processes.
///
/// It belongs to its proactor's thread or strand. The pools and clients that it is given must be of
/// that proactor, and outlive it. Destroying it cancels its runs.
///
/// Partitions merge in the order in which they were added. Adding one throws
/// `std::invalid_argument` if its name is empty, has a dot, or is taken.
template <class Handler>
class reducer {
    using steps = detail::steps<Handler>;
    using partition = detail::partition<steps>;

public:
    using result_type = typename steps::result;
    using parameter_type = typename steps::parameter;

    reducer(const initiator& loop, Handler chosen)
        : loop_{loop},
          definition_{std::make_shared<detail::definition<steps>>(loop, steps{std::move(chosen)})}
    {
    }

    reducer(const reducer&) = delete;
    reducer& operator=(const reducer&) = delete;
    ~reducer() { definition_->runs.cancel(); }

    /// Adds objects that the threads of `pool` evaluate. An element may also be a `weak_ptr`, a
    /// pointer or an optional, which is skipped if it is empty when its turn comes.
    ///
    /// An rvalue is moved in. An lvalue is borrowed, and may change between runs. A run uses it
    /// until its handler is called or the pool is destroyed, so declare it before the pool.
    template <std::ranges::random_access_range Objects>
        requires std::ranges::sized_range<Objects>
    void add_local(const std::string& name, thread_pool& pool, Objects&& objects,
                   const local_options& chosen = {})
    {
        if (pool.loop().state() != loop_.state()) {
            throw std::invalid_argument{"the pool belongs to another proactor"};
        }
        auto start = std::make_shared<const partition>(detail::local_partition<steps>(
            pool, std::views::all(std::forward<Objects>(objects)), chosen));
        members_.push_back({definition_->names.enrol(name), std::move(start), /*is_local=*/true});
    }

    /// Adds a partition that a worker serves under the same name. `client` is anything with
    /// `async_call<T>(method, arguments, tag)`, such as an `rpc::client`.
    ///
    /// It gets one attempt; or through a broker a `backup_policy`, unless this is a `for_each`.
    template <class Client>
    void add_remote(const std::string& name, Client& client)
    {
        if constexpr (detail::may_be_brokered<Client> && !std::is_void_v<result_type>) {
            if (client.is_brokered()) {
                add_remote(name, client, backup_policy{});
                return;
            }
        }
        add_remote(name, client, fail_over(1));
    }

    template <class Client>
    void add_remote(const std::string& name, Client& client, const retry_policy& policy)
    {
        add_replicas(name, std::vector{&client}, policy);
    }

    template <class Client, std::same_as<backup_policy> Policy>
    void add_remote(const std::string& name, Client& client, const Policy& policy)
    {
        add_member(name, [&](const std::string& method) {
            return detail::backed_up_partition<steps>(loop_, method, &client, policy);
        });
    }

    /// The same for workers that hold the same objects. They are tried in turn, by default once
    /// each, and only one answer counts. A `for_each` may then visit an object more than once.
    template <class Client>
    void add_replicas(const std::string& name, std::vector<Client*> replicas,
                      const std::optional<retry_policy>& policy = {})
    {
        if (replicas.empty()) {
            throw std::invalid_argument{"partition '" + name + "' needs at least one worker"};
        }
        const retry_policy attempts = policy.value_or(fail_over(replicas.size()));
        add_member(name, [&](const std::string& method) {
            return detail::remote_partition<steps>(loop_, method, std::move(replicas), attempts);
        });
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
    /// Cancellation: it reaches every worker, and each thread stops after the object in hand. The
    /// handler waits for this process's threads.
    template <class Token>
    auto async_run(parameter_type parameter, Token&& token) const
    {
        return loop_.async<result_type>(
            std::forward<Token>(token),
            [this](ticket<result_type> work, parameter_type given) {
                run(std::move(work), std::move(given));
            },
            std::move(parameter));
    }

    template <class Token>
        requires std::same_as<parameter_type, detail::no_parameter>
    auto async_run(Token&& token) const
    {
        return async_run({}, std::forward<Token>(token));
    }

    /// The same for a service that already has a ticket, which must be from this proactor.
    void run(ticket<result_type> work, parameter_type parameter) const
    {
        work.default_label("reduce");
        detail::fan_out<steps>(
            loop_, std::move(work), invoke(definition_, std::move(parameter)), members_.size(),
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

    /// `make(method)` gives the partition, which is remote.
    template <class Make>
    void add_member(const std::string& name, Make make)
    {
        const std::string method = definition_->names.enrol(name);
        auto start = std::make_shared<const partition>(make(method));
        members_.push_back({method, std::move(start), /*is_local=*/false});
    }

    static detail::shared_invocation<steps> invoke(std::shared_ptr<detail::definition<steps>> of,
                                                   parameter_type&& parameter)
    {
        return std::make_shared<const detail::invocation<steps>>(std::move(of),
                                                                 std::move(parameter));
    }

    initiator loop_;
    std::shared_ptr<detail::definition<steps>> definition_;
    std::vector<member> members_;
};

} // namespace act::reduce

#include "name_lookup.hpp"

#include <act/asio.hpp>
#include <act/core/detail/process_epoch.hpp>

#include ACT_ASIO_HEADER(execution/context.hpp)
#include ACT_ASIO_HEADER(execution/outstanding_work.hpp)
#include ACT_ASIO_HEADER(io_context.hpp)
#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(prefer.hpp)
#include ACT_ASIO_HEADER(query.hpp)
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace act::detail {
namespace {

/// Names that one io_context can be waiting for.
constexpr std::size_t max_lookups = 1024;

/// Starts a thread with every signal blocked, so that it never handles the program's signals.
template <class Body>
std::jthread start_without_signals(Body body)
{
    struct blocked_signals {
        blocked_signals() noexcept
        {
            sigset_t all;
            ::sigfillset(&all);
            ::pthread_sigmask(SIG_BLOCK, &all, &before);
        }
        blocked_signals(const blocked_signals&) = delete;
        blocked_signals& operator=(const blocked_signals&) = delete;
        ~blocked_signals() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }

        sigset_t before{};
    };
    const blocked_signals inherited;
    return std::jthread{std::move(body)};
}

} // namespace

lookup_result look_up(const std::string& host)
{
    asio::io_context unused;
    lookup_result found;
    asio_error_code error;
    // glibc does not find `localhost.` in the hosts file, and RFC 6761 keeps it from DNS.
    for (const auto& each :
         asio::ip::tcp::resolver{unused}.resolve(host == "localhost." ? "localhost" : host, "0",
                                                 asio::ip::resolver_base::numeric_service, error)) {
        found.addresses.push_back(each.endpoint().address());
    }
    found.error = found.addresses.empty() && !error ? asio::error::host_not_found : error;
    return found;
}

/// The lookups of one io_context. Its threads share it, and may outlive the io_context.
class name_lookup::table : public std::enable_shared_from_this<table> {
public:
    struct waiter {
        const name_lookup* owner;
        asio::any_io_executor executor;
        callback done;
    };

    /// All who want one name share a thread, so retries do not pile up behind a slow one.
    void add(const std::string& host, waiter added)
    {
        const std::scoped_lock held{mutex_};
        if (!running_.contains(host)) {
            if (const act::error refusal = start(host)) {
                deliver(std::move(added), {{}, refusal});
                return;
            }
        }
        running_.at(host).waiters.push_back(std::move(added));
    }

    void remove(const std::string& host, const name_lookup* owner)
    {
        std::list<waiter> removed; // A callback's destructor may come back here.
        // The child of a fork has none of this table's threads, though one may have held the lock.
        const auto held =
            epoch_.is_inherited() ? std::unique_lock<std::mutex>{} : std::unique_lock{mutex_};
        if (const auto found = running_.find(host); found != running_.end()) {
            std::list<waiter>& waiters = found->second.waiters;
            if (const auto at = std::ranges::find(waiters, owner, &waiter::owner);
                at != waiters.end()) {
                removed.splice(removed.end(), waiters, at);
            }
        }
    }

    void close()
    {
        if (epoch_.is_inherited()) {
            never_destroy(shared_from_this());
            return;
        }
        std::map<std::string, lookup> stuck;
        const std::scoped_lock held{mutex_};
        stuck.swap(running_);
        for (auto& [host, each] : stuck) {
            each.thread.detach();
        }
    }

private:
    struct lookup {
        std::jthread thread;
        std::list<waiter> waiters;
    };

    [[nodiscard]] act::error start(const std::string& host)
    {
        if (running_.size() >= max_lookups) {
            return explain(errc::overloaded,
                           fmt::format("{} other names are being looked up", max_lookups));
        }
        try {
            lookup& added = running_[host];
            added.thread = start_without_signals([self = shared_from_this(), host] {
                lookup_result found;
                try {
                    found = look_up(host);
                } catch (...) {
                    found.error = to_error(std::current_exception());
                }
                self->finish(host, found);
            });
        } catch (...) {
            running_.erase(host);
            return to_error(std::current_exception());
        }
        return {};
    }

    // The lock keeps the io_context from being destroyed during the posts.
    void finish(const std::string& host, const lookup_result& found)
    {
        const std::scoped_lock held{mutex_};
        if (const auto ended = running_.extract(host)) {
            // The first handler joins this thread, so that it is gone when the lookup is seen to
            // end.
            std::jthread& own = ended.mapped().thread;
            for (waiter& each : ended.mapped().waiters) {
                deliver(std::move(each), found, std::exchange(own, {}));
            }
            if (own.joinable()) {
                own.detach();
            }
        }
    }

    static void deliver(waiter to, const lookup_result& found, std::jthread ending = {})
    {
        asio::post(to.executor,
                   [done = std::move(to.done), found, ending = std::move(ending)] { done(found); });
    }

    process_epoch epoch_;
    std::mutex mutex_;
    std::map<std::string, lookup> running_;
};

class name_lookup::service final : public asio::execution_context::service {
public:
    using key_type = name_lookup::service;
    static inline asio::execution_context::id id;

    explicit service(asio::execution_context& context) : asio::execution_context::service{context}
    {
    }

    std::shared_ptr<table> lookups = std::make_shared<table>();

private:
    void shutdown() override { lookups->close(); }

    void notify_fork(asio::execution_context::fork_event event) override
    {
        if (event == asio::execution_context::fork_child) {
            std::exchange(lookups, std::make_shared<table>())->close();
        }
    }
};

name_lookup::name_lookup(const asio::any_io_executor& executor, std::string host, callback done)
    : table_{asio::use_service<service>(asio::query(executor, asio::execution::context)).lookups},
      host_{std::move(host)}
{
    table_->add(host_, {this, asio::prefer(executor, asio::execution::outstanding_work.tracked),
                        std::move(done)});
}

name_lookup::~name_lookup()
{
    table_->remove(host_, this);
}

} // namespace act::detail

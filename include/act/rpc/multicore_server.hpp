#pragma once

#include <act/core/alarm.hpp>
#include <act/core/detail/process_epoch.hpp>
#include <act/rpc/server.hpp>

#include <functional>
#include <list>
#include <memory>
#include <vector>

namespace act::rpc {

/// A server on several threads, each with its own io_context, proactor and `server`. The owner's
/// loop accepts connections and hands them out round-robin. A handler's exception on any of the
/// threads leaves through the owner's `io.run()`. In the child of a `fork` it accepts nothing, and
/// refuses `listen` and `async_drain` as `errc::unsupported`.
class multicore_server {
public:
    using executor_type = initiator::executor_type;

    /// Calls `set_up` once for each thread, before any starts, to bind that thread's methods. What
    /// they capture is destroyed before their proactor. `max_connections` and `max_concurrent` are
    /// shared out evenly, and all draw on one `max_memory`.
    multicore_server(const initiator& loop, std::size_t threads,
                     const std::function<void(const initiator&, server&)>& set_up,
                     const options& chosen = {});
    multicore_server(const multicore_server&) = delete;
    multicore_server& operator=(const multicore_server&) = delete;

    /// Shuts down each thread's proactor, and waits for the threads.
    ~multicore_server();

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// As `server::listen`.
    endpoint listen(const endpoint& local);

    /// As `server::async_drain`, for all of the threads.
    template <class Token = default_token>
    auto async_drain(Token&& token = {})
    {
        return handle_.async_drain(
            std::forward<Token>(token),
            [](multicore_server& self, ticket<void> drained) { self.drain(std::move(drained)); });
    }

private:
    class worker;

    void drain(ticket<void> drained);
    void close_connections();
    void shut_down_workers();

    act::detail::service_handle<multicore_server> handle_;
    std::vector<std::unique_ptr<worker>> workers_;
    std::size_t next_worker_ = 0;
    std::list<listener> listeners_;
    alarm shutdown_;
    act::detail::process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
};

} // namespace act::rpc

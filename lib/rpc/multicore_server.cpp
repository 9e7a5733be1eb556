#include "proactor/io_thread.hpp"
#include "services/fork_watch.hpp"

#include <act/asio.hpp>
#include <act/proactor/chain.hpp>
#include <act/rpc/multicore_server.hpp>

#include ACT_ASIO_HEADER(post.hpp)

#include <exception>
#include <stdexcept>

namespace act::rpc {

class multicore_server::worker {
public:
    explicit worker(const options& chosen) : server{loop, chosen} {}
    worker(const worker&) = delete;
    worker& operator=(const worker&) = delete;
    ~worker() { join(); }

    void start(const asio::any_io_executor& owner)
    {
        thread_.start([this, owner] {
            thread_.run([&owner](std::exception_ptr thrown) {
                asio::post(owner, [thrown = std::move(thrown)] { std::rethrow_exception(thrown); });
            });
        });
    }

    /// Moves a socket to this worker's io_context.
    void take(stream_socket accepted)
    {
        stream_socket moved{thread_.io()};
        asio_error_code error;
        const auto protocol = accepted.local_endpoint(error).protocol();
        moved.assign(protocol, accepted.native_handle(), error);
        if (!error) {
            accepted.release(error);
            post([this, moved = std::move(moved)]() mutable { server.adopt(std::move(moved)); });
        }
    }

    template <class Function>
    void post(Function function)
    {
        asio::post(thread_.io(), std::move(function));
    }

    void shut_down() { thread_.shutdown(); }

    void join()
    {
        thread_.shutdown();
        thread_.release();
        thread_.join();
    }

private:
    act::detail::io_thread thread_;

public:
    const initiator& loop = thread_.loop();
    rpc::server server;
};

multicore_server::multicore_server(const initiator& loop, std::size_t threads,
                                   const std::function<void(const initiator&, server&)>& set_up,
                                   const options& chosen)
    : handle_{loop, *this},
      shutdown_{loop, [this] { shut_down_workers(); }},
      fork_watch_{act::detail::watch_for_fork(loop, [this] { listeners_.clear(); })}
{
    if (threads == 0) {
        throw std::invalid_argument{"a multicore_server needs at least one thread"};
    }
    options share = chosen;
    for (std::size_t* const limit : {&share.max_connections, &share.max_concurrent}) {
        *limit = (*limit / threads) + (*limit % threads != 0 ? 1 : 0);
    }
    for (std::size_t count = 0; count < threads; ++count) {
        worker& added = *workers_.emplace_back(std::make_unique<worker>(share));
        added.server.table()->budget->share_with(*workers_.front()->server.table()->budget);
        set_up(added.loop, added.server);
    }
    for (const auto& each : workers_) {
        each->start(loop.get_executor());
    }
    shutdown_.at_shutdown();
}

multicore_server::~multicore_server()
{
    handle_.reset();
    if (epoch_.is_inherited()) {
        act::detail::never_destroy(std::make_shared<decltype(workers_)>(std::move(workers_)));
        return;
    }
    listeners_.clear();
    shut_down_workers();
    for (const auto& each : workers_) {
        each->join();
    }
    // The hooks of a drain point into the workers, and are destroyed when their tickets are
    // collected.
    handle_.loop().collect_tickets();
}

endpoint multicore_server::listen(const endpoint& local)
{
    if (epoch_.is_inherited()) {
        throw system_error{act::detail::inherited_error("multicore_server")};
    }
    for (const auto& each : workers_) {
        each->post([&server = each->server] { server.reopen(); });
    }
    const auto hand_out = [this](stream_socket accepted) {
        workers_[next_worker_++ % workers_.size()]->take(std::move(accepted));
    };
    return listeners_.emplace_back(handle_.loop(), local, hand_out).local();
}

void multicore_server::drain(ticket<void> drained)
{
    struct progress {
        ticket<void> drained;
        std::size_t left;
        act::error error;
    };
    if (epoch_.is_inherited()) {
        std::move(drained).fail(act::detail::inherited_error("multicore_server"));
        return;
    }
    listeners_.clear();
    const act::options as_child{.parent = drained.token()};
    const auto all = std::make_shared<progress>(progress{std::move(drained), workers_.size(), {}});
    const auto count = [all](event<void> done) {
        all->error = all->error ? all->error : done.error;
        if (--all->left == 0) {
            // After a cancel the parts may succeed, since their connections have been closed.
            const act::error stopped = all->drained.stop_reason();
            std::move(all->drained).fail(stopped ? stopped : all->error, {});
        }
    };
    for (const auto& each : workers_) {
        relay(handle_.loop().start<void>(count, as_child), each->loop,
              [&server = each->server](ticket<void> part) { server.drain(std::move(part)); });
    }
    // A part that is cancelled before its thread starts it closes nothing.
    all->drained.on_cancel([owner = handle_.watch()] {
        if (owner->service != nullptr) {
            owner->service->close_connections();
        }
    });
}

void multicore_server::close_connections()
{
    listeners_.clear();
    for (const auto& each : workers_) {
        each->post([&loop = each->loop, &server = each->server] {
            loop.cancel(server.async_drain(loop.by_index([](const event<void>& /*done*/) {})));
        });
    }
}

void multicore_server::shut_down_workers()
{
    if (epoch_.is_inherited()) {
        return;
    }
    for (const auto& each : workers_) {
        each->shut_down();
    }
}

} // namespace act::rpc

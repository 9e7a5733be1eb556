#pragma once

#include <act/channel/listener.hpp>
#include <act/rpc/methods.hpp>
#include <act/rpc/options.hpp>
#include <act/services/detail/service_handle.hpp>

#include <memory>
#include <utility>

namespace act::rpc {
namespace detail {
using protocol_starter =
    act::detail::unique_function<std::shared_ptr<void>(act::detail::unique_function<void()>)>;
}

/// A MessagePack-RPC server. It serves until it is drained or destroyed, or its loop shuts down.
class server : public methods {
public:
    using executor_type = initiator::executor_type;

    explicit server(const initiator& loop, const options& chosen = {});
    server(const server&) = delete;
    server& operator=(const server&) = delete;

    /// Closes every connection, which cancels the calls being served. No method starts afterwards.
    ~server();

    /// Adds an address, and returns it with its real port. Throws `act::system_error`.
    endpoint listen(const endpoint& local);

    /// Serves a socket that was accepted elsewhere, on this loop's io_context.
    void adopt(stream_socket accepted);
    /// Serves any connected stream (see `make_transport`), as it is.
    void adopt(std::unique_ptr<transport> connected);

    /// For the library's own layers: serves a peer by any protocol, which was made with `table()`.
    /// Unless that is refused, `start(on_released)` begins its I/O, and returns what keeps it
    /// going.
    void adopt(std::shared_ptr<detail::protocol> peer, detail::protocol_starter start);
    using methods::table;
    [[nodiscard]] std::weak_ptr<const void> lifetime() const noexcept { return alive_; }

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }
    [[nodiscard]] const options& settings() const noexcept;
    [[nodiscard]] std::size_t connections() const noexcept;
    /// What counts against `options::max_memory` now, on all the threads that share it.
    [[nodiscard]] std::size_t bytes_in_use() const noexcept;

    /// Stops listening, refuses new calls as `errc::shut_down`, and completes once the calls being
    /// served are answered and every connection has closed.
    ///
    /// Signature: `void(std::error_code)`. A cancel or timeout closes the connections that are
    /// left.
    template <class Token = default_token>
    auto async_drain(Token&& token = {})
    {
        return handle_.async_drain(
            std::forward<Token>(token),
            [](server& self, ticket<void> drained) { self.drain(std::move(drained)); });
    }

    /// The same for a ticket of this loop.
    void drain(ticket<void> drained);

private:
    friend class multicore_server;
    class state;

    /// Takes connections again after a drain, as `listen` does.
    void reopen();

    act::detail::service_handle<server> handle_;
    std::shared_ptr<state> state_;
    /// The state can last a little longer than the server.
    std::shared_ptr<const void> alive_ = std::make_shared<char>();
};

} // namespace act::rpc

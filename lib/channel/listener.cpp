#include "sockets.hpp"

#include <act/channel/listener.hpp>
#include <act/core/alarm.hpp>

#include <asio/basic_socket_acceptor.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

namespace act {
namespace {

using stream_acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;

stream_socket::endpoint_type address_to_bind(const asio::any_io_executor& executor,
                                             const endpoint& local)
{
    if (local.over() == endpoint::protocol::local) {
        return asio::local::stream_protocol::endpoint{local.host()};
    }
    if (local.over() == endpoint::protocol::udp) {
        throw std::system_error{errc::unsupported};
    }
    if (local.over() == endpoint::protocol::nats) {
        throw explain(errc::unsupported, "a subject is served by an act::nats::service");
    }
    asio::ip::tcp::resolver resolver{executor};
    return resolver
        .resolve(local.host(), std::to_string(local.port()),
                 asio::ip::resolver_base::numeric_service)
        .begin()
        ->endpoint();
}

/// A socket file that a process left behind when it died.
bool is_stale(const asio::any_io_executor& executor, const endpoint& local)
{
    std::error_code error;
    if (local.over() != endpoint::protocol::local ||
        !std::filesystem::is_socket(local.host(), error)) {
        return false;
    }
    stream_socket{executor}.connect(address_to_bind(executor, local), error);
    return error == asio::error::connection_refused;
}

} // namespace

class listener::state : public std::enable_shared_from_this<state> {
public:
    state(const initiator& loop, const endpoint& local,
          detail::unique_function<void(stream_socket)> on_accept)
        : loop_{loop},
          acceptor_{loop.get_executor()},
          on_accept_{std::move(on_accept)},
          retry_{loop, [this] { accept(); }},
          shutdown_{loop, [this] { close(); }}
    {
        const auto address = address_to_bind(loop.get_executor(), local);
        if (is_stale(loop.get_executor(), local)) {
            std::filesystem::remove(local.host());
        }
        acceptor_ = stream_acceptor{loop.get_executor(), address, /*reuse_address=*/true};
        local_ = detail::to_endpoint(acceptor_.local_endpoint());
        shutdown_.at_shutdown();
    }

    [[nodiscard]] const endpoint& local() const noexcept { return local_; }

    void accept()
    {
        acceptor_.async_accept(
            [self = shared_from_this()](std::error_code error, stream_socket socket) {
                if (self->loop_.state()->is_closed()) {
                    self->close();
                } else if (self->acceptor_.is_open()) {
                    self->loop_.run_in_turn([&] { self->accepted(error, std::move(socket)); });
                }
            });
    }

    void close() noexcept
    {
        retry_.cancel();
        shutdown_.cancel();
        std::error_code ignored;
        if (acceptor_.is_open() && local_.over() == endpoint::protocol::local) {
            std::filesystem::remove(local_.host(), ignored);
        }
        acceptor_.close(ignored);
    }

private:
    static constexpr std::chrono::milliseconds first_pause{5};
    static constexpr std::chrono::milliseconds last_pause{500};

    void accepted(std::error_code error, stream_socket socket)
    {
        if (error) { // Out of descriptors or memory: trying again at once would spin.
            retry_.after(pause_);
            pause_ = std::min(2 * pause_, last_pause);
            return;
        }
        pause_ = first_pause;
        accept();
        on_accept_(std::move(socket));
    }

    initiator loop_;
    stream_acceptor acceptor_;
    endpoint local_;
    detail::unique_function<void(stream_socket)> on_accept_;
    std::chrono::milliseconds pause_ = first_pause;
    alarm retry_;
    alarm shutdown_;
};

listener::listener(const initiator& loop, const endpoint& local,
                   detail::unique_function<void(stream_socket)> on_accept)
{
    try {
        state_ = std::make_shared<state>(loop, local, std::move(on_accept));
    } catch (const std::system_error& error) {
        throw std::system_error{error.code(), fmt::format("cannot listen on {}", local)};
    }
    state_->accept();
}

listener::~listener()
{
    state_->close();
}

const endpoint& listener::local() const noexcept
{
    return state_->local();
}

} // namespace act

#include "name_lookup.hpp"
#include "proactor/backoff.hpp"
#include "services/fork_watch.hpp"
#include "sockets.hpp"

#include <act/asio.hpp>
#include <act/channel/listener.hpp>
#include <act/core/alarm.hpp>
#include <act/core/detail/process_epoch.hpp>

#include ACT_ASIO_HEADER(basic_socket_acceptor.hpp)
#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(local/stream_protocol.hpp)

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <tuple>

namespace act {
namespace {

using stream_acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;

detail::socket_address address_to_bind(const endpoint& local)
{
    if (local.over() == endpoint::protocol::local) {
        return asio::local::stream_protocol::endpoint{local.host()};
    }
    if (local.over() == endpoint::protocol::udp) {
        throw system_error{errc::unsupported};
    }
    if (local.over() == endpoint::protocol::named) {
        throw explain(errc::unsupported, "a name is served by its protocol's own service");
    }
    const detail::lookup_result found = detail::look_up(local.host());
    if (found.error) {
        throw system_error{found.error};
    }
    return asio::ip::tcp::endpoint{found.addresses.front(), local.port()};
}

/// Whether `local` is a socket file that a process left behind when it died.
bool is_stale(const asio::any_io_executor& executor, const endpoint& local)
{
    asio_error_code ignored;
    if (local.over() != endpoint::protocol::local ||
        !std::filesystem::is_socket(local.host(), ignored)) {
        return false;
    }
    const detail::socket_address address = address_to_bind(local);
    stream_socket probe{executor};
    if (detail::open_socket(probe, address)) {
        return false;
    }
    probe.native_non_blocking(true); // A listener whose backlog is full would hold this up.
    return ::connect(probe.native_handle(), address.data(),
                     static_cast<socklen_t>(address.size())) != 0 &&
           errno == ECONNREFUSED;
}

/// Removes a Unix socket's file, unless another has taken its name. An inode's number is not used
/// again while its socket is open.
class socket_file {
public:
    explicit socket_file(const std::string& path) : path_{std::filesystem::absolute(path)} {}
    socket_file(const socket_file&) = delete;
    socket_file& operator=(const socket_file&) = delete;

    ~socket_file()
    {
        if (own_ && identify() == own_) {
            ::unlink(path_.c_str());
        }
    }

private:
    /// It includes the process id, since a forked child shares the socket with its parent.
    using identity = std::optional<std::tuple<dev_t, ino_t, pid_t>>;

    [[nodiscard]] identity identify() const noexcept
    {
        struct stat found{};
        return ::lstat(path_.c_str(), &found) == 0
                   ? identity{{found.st_dev, found.st_ino, ::getpid()}}
                   : std::nullopt;
    }

    std::filesystem::path path_;
    identity own_ = identify();
};

} // namespace

class listener::state : public std::enable_shared_from_this<state> {
public:
    state(const initiator& loop, const endpoint& local,
          detail::unique_function<void(stream_socket)> on_accept)
        : loop_{loop},
          acceptor_{loop.get_executor()},
          on_accept_{std::move(on_accept)},
          retry_{loop, [this] { accept(); }},
          shutdown_{loop, [this] { close(); }},
          fork_watch_{detail::watch_for_fork(loop, [this] { epoll_set_of_ = {}; })}
    {
        const detail::socket_address address = address_to_bind(local);
        if (is_stale(loop.get_executor(), local)) {
            std::filesystem::remove(local.host());
        }
        if (const std::error_code error = detail::open_socket(acceptor_, address)) {
            throw system_error{error};
        }
        acceptor_.set_option(stream_acceptor::reuse_address{true});
        acceptor_.native_non_blocking(true);
        acceptor_.bind(address);
        if (local.over() == endpoint::protocol::local) {
            file_.emplace(local.host());
        }
        acceptor_.listen();
        protocol_ = address.protocol();
        local_ = detail::to_endpoint(acceptor_.local_endpoint());
        shutdown_.at_shutdown();
    }

    [[nodiscard]] const endpoint& local() const noexcept { return local_; }

    // Asio's own accept cannot make a socket close-on-exec.
    void accept()
    {
        acceptor_.async_wait(stream_acceptor::wait_read,
                             [self = shared_from_this()](std::error_code /*shows in accept4*/) {
                                 if (self->loop_.is_closed()) {
                                     self->close();
                                 } else if (self->acceptor_.is_open()) {
                                     self->loop_.run_in_turn([&] { self->take_connection(); });
                                 }
                             });
    }

    void close() noexcept
    {
        retry_.cancel();
        shutdown_.cancel();
        file_.reset();
        if (epoll_set_of_.is_inherited()) {
            detail::disown_descriptor(acceptor_.native_handle());
        }
        asio_error_code ignored;
        acceptor_.close(ignored);
    }

private:
    void take_connection()
    {
        stream_socket socket{loop_.get_executor()};
        const act::error error = detail::take_descriptor(
            socket, protocol_,
            ::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
        if (error == asio::error::would_block || error == asio::error::connection_aborted) {
            accept();
            return;
        }
        if (error) { // Out of descriptors or memory: trying again at once would spin.
            retry_.after(pauses_.next(/*random_bits=*/0));
            return;
        }
        pauses_.reset();
        accept();
        on_accept_(std::move(socket));
    }

    initiator loop_;
    stream_acceptor acceptor_;
    stream_acceptor::protocol_type protocol_{AF_UNSPEC, 0};
    std::optional<socket_file> file_;
    endpoint local_;
    detail::unique_function<void(stream_socket)> on_accept_;
    detail::backoff pauses_{std::chrono::milliseconds{5}, std::chrono::milliseconds{500}};
    alarm retry_;
    alarm shutdown_;
    detail::process_epoch epoll_set_of_;
    std::shared_ptr<void> fork_watch_;
};

listener::listener(const initiator& loop, const endpoint& local,
                   detail::unique_function<void(stream_socket)> on_accept)
{
    try {
        state_ = std::make_shared<state>(loop, local, std::move(on_accept));
    } catch (const system_error& error) {
        throw system_error{error, fmt::format("cannot listen on {}", local)};
    } catch (const asio_system_error& error) {
        throw system_error{error.code(), fmt::format("cannot listen on {}", local)};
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

#pragma once

#include <act/channel/listener.hpp>
#include <act/channel/multiplexer.hpp>

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>

namespace act::detail {

using socket_address = stream_socket::endpoint_type;

/// Gives `socket` what a system call has just returned: a descriptor, or -1 with `errno` set.
template <class Socket, class Protocol>
[[nodiscard]] std::error_code take_descriptor(Socket& socket, const Protocol& protocol, int made)
{
    if (made < 0) {
        return {errno, asio::error::get_system_category()};
    }
    asio_error_code error;
    socket.assign(protocol, made, error);
    if (error) {
        ::close(made);
    }
    return error;
}

/// Takes the place of Asio's `open`, whose sockets a child process inherits. To set the flag
/// afterwards would be too late for a child that another thread starts in between.
template <class Socket>
[[nodiscard]] std::error_code open_socket(Socket& socket, const socket_address& address)
{
    const int family = address.protocol().family();
    const typename Socket::protocol_type protocol{family, 0};
    return take_descriptor(socket, protocol, ::socket(family, protocol.type() | SOCK_CLOEXEC, 0));
}

/// For the child of a `fork`, before Asio closes an inherited descriptor. Asio would take the
/// socket out of the epoll set, which is the parent's too until `notify_fork`.
void disown_descriptor(int descriptor) noexcept;

/// The error of a connection that the child of a `fork` gave up.
[[nodiscard]] act::error left_to_parent();

/// Turns off Nagle's delay, as frames are batched already, and has the kernel find dead peers.
void tune(stream_socket& socket, const channel_options& options) noexcept;

[[nodiscard]] bool peer_has_closed(int descriptor) noexcept;
/// Zero for a socket that is not TCP.
[[nodiscard]] clock::duration since_last_arrival(int descriptor) noexcept;
[[nodiscard]] std::size_t unacknowledged_bytes(int descriptor) noexcept;
[[nodiscard]] endpoint to_endpoint(const socket_address& address);

/// Sends what fits of `last_bytes` and removes it, and then ends the output. False if some is left.
[[nodiscard]] bool send_end(int descriptor, std::string& last_bytes) noexcept;

/// A stream whose lowest layer is a `stream_socket`.
template <class Stream>
class socket_transport : public stream_transport<Stream> {
public:
    template <class... Args>
    explicit socket_transport(stream_socket socket, Args&... args)
        : stream_transport<Stream>{std::move(socket), args...}
    {
        // It is read now, since a socket that was reset no longer reports its peer.
        asio_error_code unknown;
        remote_ = to_endpoint(this->stream().lowest_layer().remote_endpoint(unknown));
    }

    bool peer_has_closed() noexcept override { return detail::peer_has_closed(descriptor()); }

    clock::duration input_age() noexcept override { return since_last_arrival(descriptor()); }

    void disown() noexcept override { disown_descriptor(descriptor()); }

    bool end_output() override
    {
        if (output_ended_) {
            return true;
        }
        if (end_size_ == 0) {
            last_bytes_ = closing_message();
            end_size_ = last_bytes_.size() + 1; // TCP counts its FIN as a byte.
        }
        output_ended_ = send_end(descriptor(), last_bytes_);
        return output_ended_;
    }

    // The end itself is not waited for, since a peer delays its acknowledgement.
    bool is_delivered() noexcept override
    {
        return remote_.over() == endpoint::protocol::local ||
               unacknowledged_bytes(descriptor()) <= end_size_;
    }

    [[nodiscard]] endpoint remote() const override { return remote_; }

private:
    /// The bytes that mark a clean end, as they go on the socket.
    [[nodiscard]] virtual std::string closing_message() { return {}; }

    int descriptor() noexcept { return this->stream().lowest_layer().native_handle(); }

    endpoint remote_;
    std::string last_bytes_;
    std::size_t end_size_ = 0;
    bool output_ended_ = false;
};

[[nodiscard]] std::unique_ptr<transport> plain_transport(stream_socket socket);

[[nodiscard]] std::unique_ptr<transport> tls_server_transport(stream_socket socket,
                                                              const channel_options& chosen);

/// Checks the certificate against `host`, unless the settings give another name.
[[nodiscard]] std::unique_ptr<transport>
tls_client_transport(stream_socket socket, const channel_options& chosen, const std::string& host);

/// Sends each frame of `mux` as a datagram of its own. Throws `act::system_error`.
[[nodiscard]] std::unique_ptr<transport> datagram_transport(const asio::any_io_executor& executor,
                                                            const socket_address& remote,
                                                            std::shared_ptr<multiplexer> mux);

} // namespace act::detail

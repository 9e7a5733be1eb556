#include "sockets.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(generic/datagram_protocol.hpp)
#include ACT_ASIO_HEADER(posix/stream_descriptor.hpp)
#include ACT_ASIO_HEADER(post.hpp)

#include <sys/epoll.h>

#include <cstring>
#include <deque>
#include <list>
#include <unordered_map>

namespace act::detail {
namespace {

using datagram_socket = asio::generic::datagram_protocol::socket;

/// The kernel gives it a random port, and passes on only what comes from `remote`.
datagram_socket connected_socket(const asio::any_io_executor& executor,
                                 const socket_address& remote)
{
    datagram_socket socket{executor};
    if (const std::error_code error = open_socket(socket, remote)) {
        throw system_error{error};
    }
    socket.connect({remote.data(), remote.size()});
    return socket;
}

struct outgoing_datagram {
    explicit outgoing_datagram(asio::const_buffer frames) noexcept
    {
        std::memcpy(&prefix, frames.data(), sizeof prefix);
        bytes = asio::buffer(frames + sizeof prefix, prefix.size);
    }

    [[nodiscard]] std::size_t frame_size() const noexcept { return sizeof prefix + bytes.size(); }

    datagram_prefix prefix{};
    asio::const_buffer bytes;
};

class one_port_transport final : public transport {
public:
    explicit one_port_transport(datagram_socket connected) : socket_{std::move(connected)} {}

    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        socket_.async_receive(into, std::move(done));
    }

    void async_write_some(asio::const_buffer from, handler done) override
    {
        const outgoing_datagram next{from};
        socket_.async_send(next.bytes,
                           [done = std::move(done), size = next.frame_size()](
                               std::error_code error, std::size_t /*sent*/) { done(error, size); });
    }

    void cancel() noexcept override { socket_.cancel(ignored_); }
    void close() noexcept override { socket_.close(ignored_); }
    void disown() noexcept override { disown_descriptor(socket_.native_handle()); }

private:
    datagram_socket socket_;
    asio_error_code ignored_;
};

/// Opens a socket for each request, so that a forger has to guess its port as well as its id. One
/// epoll instance lets a single read wait on all of them.
class varied_port_transport final : public transport {
public:
    varied_port_transport(const asio::any_io_executor& executor, const socket_address& remote,
                          std::shared_ptr<multiplexer> mux)
        : remote_{remote}, mux_{std::move(mux)}, readable_{executor}
    {
        const int made = ::epoll_create1(EPOLL_CLOEXEC);
        if (made < 0) {
            throw system_error{{errno, asio::error::get_system_category()}};
        }
        readable_.assign(made);
        add_port();
    }

    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        close_unused_ports(multiplexer::read_interest::late_replies);
        cancelled_ = false;
        readable_.async_wait(asio::posix::stream_descriptor::wait_read,
                             [this, into, done = std::move(done)](asio_error_code error) {
                                 if (!error && cancelled_) {
                                     error = asio::error::operation_aborted;
                                 }
                                 error ? done(error) : receive(into, done);
                             });
    }

    void async_write_some(asio::const_buffer from, handler done) override
    {
        const outgoing_datagram next{from};
        asio_error_code error;
        port_for(next.prefix.id).socket.send(next.bytes, 0, error);
        if (error == asio::error::would_block) { // It counts as lost, as any datagram may be.
            error = {};
        }
        asio::post(readable_.get_executor(), [done = std::move(done), error,
                                              size = next.frame_size()] { done(error, size); });
    }

    void cancel() noexcept override
    {
        cancelled_ = true;
        readable_.cancel(ignored_);
    }

    void close() noexcept override
    {
        cancelled_ = true;
        readable_.close(ignored_);
        port_of_.clear();
        ports_.clear();
    }

    void disown() noexcept override
    {
        disown_descriptor(readable_.native_handle());
        for (port& each : ports_) {
            disown_descriptor(each.socket.native_handle());
        }
    }

    [[nodiscard]] bool could_answer(std::uint64_t id) const noexcept override
    {
        return was_sent_from(last_read_, id);
    }

private:
    /// Requests beyond this many share ports, so that a burst cannot use up the descriptors.
    static constexpr std::size_t max_ports = 128;

    struct port {
        datagram_socket socket;
        /// Of the requests that were sent from here, oldest first.
        std::deque<std::uint64_t> ids = {};
        bool is_used = false;
    };

    void add_port()
    {
        datagram_socket socket = connected_socket(readable_.get_executor(), remote_);
        socket.non_blocking(true);
        epoll_event wanted{EPOLLIN, {.fd = socket.native_handle()}};
        if (::epoll_ctl(readable_.native_handle(), EPOLL_CTL_ADD, wanted.data.fd, &wanted) != 0) {
            throw system_error{{errno, asio::error::get_system_category()}};
        }
        ports_.push_back({std::move(socket)});
    }

    [[nodiscard]] bool try_to_add_port()
    {
        try {
            add_port();
            return true;
        } catch (const asio_system_error&) {
            return false;
        }
    }

    [[nodiscard]] port& port_for(std::uint64_t id)
    {
        // Late replies are read only to be counted, so their ports give way to new requests.
        close_unused_ports(ports_.size() < max_ports ? multiplexer::read_interest::late_replies
                                                     : multiplexer::read_interest::wanted);
        const bool has_own =
            !ports_.back().is_used || (ports_.size() < max_ports && try_to_add_port());
        // Only the newer half is shared, so that the older half empties and is replaced.
        const std::size_t age = has_own ? 0 : shared_++ % ((ports_.size() + 1) / 2);
        port& chosen = *std::next(ports_.rbegin(), static_cast<std::ptrdiff_t>(age));
        chosen.is_used = true;
        chosen.ids.push_back(id);
        port_of_[id] = &chosen;
        return chosen;
    }

    [[nodiscard]] bool was_sent_from(const port* source, std::uint64_t id) const noexcept
    {
        const auto found = port_of_.find(id);
        return found != port_of_.end() && found->second == source;
    }

    /// The newest stays, to be shared if no other can be opened.
    void close_unused_ports(multiplexer::read_interest least)
    {
        ports_.remove_if([&](port& each) {
            forget_ended_requests(each, least);
            if (!each.ids.empty() || &each == &ports_.back()) {
                return false;
            }
            // A child that is being started has the socket too, so closing would not remove it.
            ::epoll_ctl(readable_.native_handle(), EPOLL_CTL_DEL, each.socket.native_handle(),
                        nullptr);
            return true;
        });
    }

    void forget_ended_requests(port& source, multiplexer::read_interest least)
    {
        for (; !source.ids.empty(); source.ids.pop_front()) {
            if (const std::uint64_t id = source.ids.front(); was_sent_from(&source, id)) {
                if (mux_->wants_reply(id) >= least) {
                    return;
                }
                port_of_.erase(id);
            }
        }
    }

    void receive(asio::mutable_buffer into, const handler& done)
    {
        epoll_event ready{0, {.fd = -1}};
        ::epoll_wait(readable_.native_handle(), &ready, 1, 0);
        for (port& each : ports_) {
            if (each.socket.native_handle() == ready.data.fd) {
                asio_error_code error;
                const std::size_t size = each.socket.receive(into, 0, error);
                if (error != asio::error::would_block) {
                    last_read_ = &each;
                    done(error, size);
                    return;
                }
            }
        }
        async_read_some(into, done);
    }

    socket_address remote_;
    std::shared_ptr<multiplexer> mux_;
    asio::posix::stream_descriptor readable_;
    /// Oldest first. There is at least one until `close()`.
    std::list<port> ports_;
    std::unordered_map<std::uint64_t, const port*> port_of_;
    const port* last_read_ = nullptr;
    std::size_t shared_ = 0;
    /// Asio cannot cancel a wait whose handler is already queued.
    bool cancelled_ = false;
    asio_error_code ignored_;
};

} // namespace

std::unique_ptr<transport> datagram_transport(const asio::any_io_executor& executor,
                                              const socket_address& remote,
                                              std::shared_ptr<multiplexer> mux)
{
    if (mux->varies_port()) {
        return std::make_unique<varied_port_transport>(executor, remote, std::move(mux));
    }
    return std::make_unique<one_port_transport>(connected_socket(executor, remote));
}

} // namespace act::detail

#include "connect_attempt.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(local/stream_protocol.hpp)
#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {

connect_attempt::connect_attempt(const initiator& loop, endpoint remote,
                                 std::shared_ptr<multiplexer> mux, std::size_t earlier_failures,
                                 callback done)
    : loop_{loop},
      remote_{std::move(remote)},
      mux_{std::move(mux)},
      earlier_failures_{earlier_failures},
      done_{std::move(done)},
      deadline_{mux_->options().connect_timeout.after(loop.now())},
      socket_{loop.get_executor()},
      timeout_{loop, [this] { shared_from_this()->on_timeout(); }},
      loop_closing_{loop, [this] { shared_from_this()->abort(); }}
{
}

// Wraps a step as a handler, which does nothing if the attempt ended while it was queued.
template <class Step>
auto connect_attempt::in_turn(Step step)
{
    return [self = shared_from_this(), step](const auto&... results) {
        if (self->loop_.is_closed()) {
            self->abort();
        } else if (self->done_) {
            self->loop_.run_in_turn([&] { step(results...); });
        }
    };
}

void connect_attempt::start()
{
    loop_closing_.at_close();
    if (mux_->options().connector) {
        asio::post(loop_.get_executor(), in_turn([this] { try_connector(); }));
    } else {
        try_sockets();
    }
}

void connect_attempt::try_connector()
{
    std::unique_ptr<transport> connected;
    try {
        connected = mux_->options().connector(loop_, remote_);
    } catch (...) {
        fail(to_error(std::current_exception()));
        return;
    }
    connected ? finish(std::move(connected), {}) : try_sockets();
}

void connect_attempt::try_sockets()
{
    if (remote_.over() == endpoint::protocol::named) {
        asio::post(loop_.get_executor(), in_turn([this] {
                       fail(explain(errc::unsupported,
                                    "a name needs the options from its protocol's dialling()"));
                   }));
        return;
    }
    if (remote_.over() == endpoint::protocol::local) {
        addresses_.emplace_back(asio::local::stream_protocol::endpoint{remote_.host()});
        try_next_address();
        return;
    }
    asio_error_code not_numeric;
    const asio::ip::address address = asio::ip::make_address(remote_.host(), not_numeric);
    if (!not_numeric) {
        addresses_.emplace_back(asio::ip::tcp::endpoint{address, remote_.port()});
        try_next_address();
        return;
    }
    timeout_.at(deadline_);
    lookup_.emplace(loop_.get_executor(), remote_.host(),
                    in_turn([this](const lookup_result& found) {
                        for (const asio::ip::address& each : found.addresses) {
                            addresses_.emplace_back(asio::ip::tcp::endpoint{each, remote_.port()});
                        }
                        found.error ? fail(found.error) : try_next_address();
                    }));
}

void connect_attempt::try_next_address()
{
    // An address that never answers leaves the others their share of the time.
    const time_point now = loop_.now();
    timeout_.at(now + (deadline_ - now) / static_cast<clock::rep>(addresses_.size()));
    if (remote_.over() == endpoint::protocol::udp) {
        asio::post(loop_.get_executor(), in_turn([this] { on_connected(); }));
        return;
    }
    socket_ = stream_socket{loop_.get_executor()};
    if (const std::error_code error = open_socket(socket_, addresses_.front())) {
        asio::post(loop_.get_executor(), in_turn([this, error] { on_refused(error); }));
        return;
    }
    socket_.async_connect(addresses_.front(), in_turn([this](act::error error) {
                              error ? on_refused(error) : on_connected();
                          }));
}

void connect_attempt::on_refused(act::error cause)
{
    addresses_.pop_front();
    addresses_.empty() ? fail(cause) : try_next_address();
}

void connect_attempt::on_connected()
{
    std::unique_ptr<transport> connected;
    try {
        if (remote_.over() == endpoint::protocol::udp) {
            connected = datagram_transport(loop_.get_executor(),
                                           addresses_[earlier_failures_ % addresses_.size()], mux_);
        } else {
            tune(socket_, mux_->options());
            connected = mux_->options().tls ? tls_client_transport(std::move(socket_),
                                                                   mux_->options(), remote_.host())
                                            : plain_transport(std::move(socket_));
        }
    } catch (...) {
        fail(to_error(std::current_exception()));
        return;
    }
    finish(std::move(connected), {});
}

void connect_attempt::on_timeout()
{
    if (addresses_.size() > 1) {
        asio_error_code ignored;
        socket_.cancel(ignored); // Its handler goes on to the next address.
    } else {
        fail(errc::timed_out);
    }
}

void connect_attempt::fail(act::error cause)
{
    finish(nullptr, explain(errc::disconnected,
                            fmt::format("cannot connect to {}: {}", remote_, cause.message())));
}

void connect_attempt::finish(std::unique_ptr<transport> connected, act::error error)
{
    const callback done = std::move(done_);
    abort();
    done(std::move(connected), error);
}

void connect_attempt::abort() noexcept
{
    timeout_.cancel();
    lookup_.reset();
    if (epoch_.is_inherited()) {
        disown_descriptor(socket_.native_handle());
    }
    asio_error_code ignored;
    socket_.close(ignored);
    done_ = {};
}

void connect_attempt::leave_to_parent() noexcept
{
    asio_error_code ignored;
    socket_.close(ignored);
    abort();
}

} // namespace act::detail

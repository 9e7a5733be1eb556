#include "connect_attempt.hpp"

#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>

namespace act::detail {

connect_attempt::connect_attempt(const initiator& loop, endpoint remote, channel_options options,
                                 std::size_t earlier_failures, callback done)
    : loop_{loop},
      remote_{std::move(remote)},
      options_{std::move(options)},
      earlier_failures_{earlier_failures},
      done_{std::move(done)},
      deadline_{options_.connect_timeout.after(loop.now())},
      resolver_{loop.get_executor()},
      socket_{loop.get_executor()},
      timeout_{loop, [this] { shared_from_this()->on_timeout(); }},
      loop_gone_{loop, [this] { shared_from_this()->abort(); }}
{
}

// Asio's resolver ignores cancellation, so a handler may come long after the attempt has ended.
template <class Step>
auto connect_attempt::in_turn(Step step)
{
    return [self = shared_from_this(), step](const auto&... results) {
        if (self->loop_.state()->is_closed()) {
            self->abort();
        } else if (self->done_) {
            self->loop_.run_in_turn([&] { step(results...); });
        }
    };
}

void connect_attempt::start()
{
    loop_gone_.at_close();
    if (options_.connector) {
        asio::post(loop_.get_executor(), in_turn([this] { try_connector(); }));
    } else {
        try_sockets();
    }
}

void connect_attempt::try_connector()
{
    std::unique_ptr<transport> connected;
    try {
        connected = options_.connector(loop_, remote_);
    } catch (...) {
        fail(to_error(std::current_exception()));
        return;
    }
    connected ? finish(std::move(connected), {}) : try_sockets();
}

void connect_attempt::try_sockets()
{
    if (remote_.over() == endpoint::protocol::nats) {
        asio::post(loop_.get_executor(), in_turn([this] {
                       fail(explain(errc::unsupported,
                                    "a subject needs the options of act::nats::broker::dialling"));
                   }));
        return;
    }
    if (remote_.over() == endpoint::protocol::local) {
        addresses_.emplace_back(asio::local::stream_protocol::endpoint{remote_.host()});
        try_next_address();
        return;
    }
    std::error_code not_numeric;
    const asio::ip::address address = asio::ip::make_address(remote_.host(), not_numeric);
    if (!not_numeric) {
        addresses_.emplace_back(asio::ip::tcp::endpoint{address, remote_.port()});
        try_next_address();
        return;
    }
    timeout_.at(deadline_);
    resolver_.async_resolve(remote_.host(), std::to_string(remote_.port()),
                            asio::ip::resolver_base::numeric_service,
                            in_turn([this](act::error error, const auto& results) {
                                for (const auto& result : results) {
                                    addresses_.emplace_back(result.endpoint());
                                }
                                addresses_.empty() ? fail(error) : try_next_address();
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
    socket_.async_connect(addresses_.front(), in_turn([this](act::error error) {
                              if (!error) {
                                  on_connected();
                                  return;
                              }
                              addresses_.pop_front();
                              addresses_.empty() ? fail(error) : try_next_address();
                          }));
}

void connect_attempt::on_connected()
{
    std::unique_ptr<transport> connected;
    try {
        if (remote_.over() == endpoint::protocol::udp) {
            datagram_socket datagrams{loop_.get_executor()};
            const auto& address = addresses_[earlier_failures_ % addresses_.size()];
            datagrams.connect({address.data(), address.size()});
            connected = datagram_transport(std::move(datagrams));
        } else {
            tune(socket_, options_);
            connected = options_.tls
                            ? tls_client_transport(std::move(socket_), options_.tls, remote_.host())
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
        std::error_code ignored;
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
    resolver_.cancel();
    std::error_code ignored;
    socket_.close(ignored);
    done_ = {};
}

} // namespace act::detail

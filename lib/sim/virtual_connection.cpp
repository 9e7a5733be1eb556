#include "sim/virtual_connection.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(error.hpp)
#include ACT_ASIO_HEADER(post.hpp)

#include <algorithm>

namespace act::sim::detail {
namespace {

/// When the peer of a crashed host finds out, if it writes nothing.
constexpr std::chrono::minutes keep_alive_time{1};

void post_result(transport::handler done, act::error error, std::size_t bytes = 0)
{
    const asio::any_io_executor executor = done.get_executor();
    asio::post(executor, [done = std::move(done), error, bytes] { done(error, bytes); });
}

template <class Request>
void end_request(std::optional<Request>& pending, act::error error, std::size_t bytes = 0)
{
    if (pending) {
        post_result(std::exchange(pending, std::nullopt)->done, error, bytes);
    }
}

} // namespace

/// One end, as a channel sees it.
class virtual_connection::socket final : public transport {
public:
    socket(std::shared_ptr<virtual_connection> whole, side& own) noexcept
        : connection_{std::move(whole)}, own_{own}
    {
        ++connection_->net_->counts.open;
    }

    ~socket() override { close(); }

    bool async_handshake(const handler& done) override
    {
        if (own_.connected) {
            return false;
        }
        own_.handshake = done;
        connection_->serve_handshake(own_);
        return true;
    }

    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        keep(own_.read, into, std::move(done));
        connection_->serve_read(own_);
    }

    void async_write_some(asio::const_buffer from, handler done) override
    {
        keep(own_.write, from, std::move(done));
        connection_->serve_write(own_);
        connection_->net_->counts.waits += own_.write ? 1U : 0U;
    }

    void cancel() noexcept override { end_request(own_.read, asio::error::operation_aborted); }

    void close() noexcept override
    {
        if (std::exchange(is_open_, false)) {
            --connection_->net_->counts.open;
            connection_->close(own_);
            world_.reset();
        }
    }

    bool peer_has_closed() noexcept override { return own_.input_ended || own_.error; }

    bool is_delivered() noexcept override
    {
        const side& peer = connection_->peer_of(own_);
        return own_.error || peer.arrived == peer.input.size();
    }

    [[nodiscard]] endpoint remote() const override { return connection_->peer_of(own_).address; }

private:
    template <class Buffer>
    static void keep(std::optional<request<Buffer>>& pending, Buffer buffer, handler done)
    {
        if (pending) {
            act::detail::fatal("a transport takes one read and one write at a time");
        }
        pending = request<Buffer>{buffer, std::move(done)};
    }

    std::shared_ptr<virtual_connection> connection_;
    side& own_;
    lease world_ = connection_->net_->world_lease.lock();
    bool is_open_ = true;
};

std::unique_ptr<transport> virtual_connection::dial(const std::shared_ptr<network_state>& net,
                                                    const std::string& host, const endpoint& remote)
{
    const auto made =
        std::make_shared<virtual_connection>(net, endpoint{host, net->next_port()}, remote);
    made->send(made->called_, signal::connect, made->next_delay());
    return std::make_unique<socket>(made, made->caller_);
}

virtual_connection::virtual_connection(std::shared_ptr<network_state> net, endpoint caller,
                                       endpoint called)
    : net_{std::move(net)}, hosts_{network_state::pair_of(caller.host(), called.host())}
{
    caller_.address = std::move(caller);
    called_.address = std::move(called);
    net_->connections.push_back(*this);
}

// Faults

void virtual_connection::resume()
{
    await_arrival(caller_);
    await_arrival(called_);
}

void virtual_connection::reset()
{
    ++net_->counts.resets;
    send(caller_, signal::reset, next_delay());
    send(called_, signal::reset, next_delay());
}

void virtual_connection::crash(const std::string& host)
{
    for (side* const each : {&caller_, &called_}) {
        if (each->address.host() == host) {
            shut(*each, asio::error::connection_aborted);
            send_reset(*each, keep_alive_time);
            each->has_sent_reset = false;
        }
    }
}

// Segments

clock::duration virtual_connection::next_delay()
{
    return net_->random.between(net_->faults.min_delay, net_->faults.max_delay);
}

void virtual_connection::send(side& to, signal kind, timeout delay, std::size_t size)
{
    to.incoming.push_back({delay.after(net_->time.now()), kind, size});
    await_arrival(to);
}

/// The reset takes the place of all that is on its way.
void virtual_connection::send_reset(side& from, timeout delay)
{
    side& to = peer_of(from);
    to.incoming.clear();
    to.input.resize(to.arrived);
    net_->time.remove(to.next_arrival);
    send(to, signal::reset, delay);
}

void virtual_connection::refuse(side& from)
{
    if (!std::exchange(from.has_sent_reset, true)) {
        send_reset(from, next_delay());
    }
}

void virtual_connection::await_arrival(side& at)
{
    // With both ends closed, nobody could tell what arrives.
    if (caller_.closed && called_.closed) {
        net_->time.remove(caller_.next_arrival);
        net_->time.remove(called_.next_arrival);
    } else if (!at.next_arrival && !at.incoming.empty()) {
        at.next_arrival =
            net_->time.add(at.incoming.front().arrival,
                           [self = shared_from_this(), &at] { self->take_arrivals(at); });
    }
}

void virtual_connection::take_arrivals(side& at)
{
    at.next_arrival.reset();
    if (net_->partitions.contains(hosts_)) {
        return;
    }
    const bool was_connected = at.connected;
    // A segment waits for those before it, and then comes in one piece with them.
    while (!at.incoming.empty() && at.incoming.front().arrival <= net_->time.now()) {
        take(at, at.incoming.front());
        at.incoming.pop_front();
    }
    await_arrival(at);
    serve(at);
    if (&at == &called_ && at.connected && !was_connected) {
        accept();
    }
}

void virtual_connection::take(side& at, const segment& arrived)
{
    if (at.closed && arrived.kind < signal::end) {
        refuse(at);
    }
    if (at.error) {
        return;
    }
    switch (arrived.kind) {
    case signal::connect:
    case signal::accept:
        at.connected = true;
        break;
    case signal::data:
        at.arrived += arrived.size;
        break;
    case signal::end:
        at.input_ended = true;
        break;
    case signal::reset:
        at.error = !at.connected    ? asio::error::connection_refused
                   : at.input_ended ? asio::error::broken_pipe
                                    : asio::error::connection_reset;
    }
}

void virtual_connection::accept()
{
    if (const std::shared_ptr<acceptor> listening = net_->acceptor_at(called_.address)) {
        ++net_->counts.accepted;
        send(caller_, signal::accept, next_delay());
        listening->on_accept(std::make_unique<socket>(shared_from_this(), called_));
    } else {
        ++net_->counts.refused;
        shut(called_, asio::error::connection_refused);
        refuse(called_);
    }
}

// Requests

void virtual_connection::serve_handshake(side& at)
{
    if (!at.handshake || (!at.connected && !at.error)) {
        return;
    }
    const act::error error =
        at.connected
            ? act::error{}
            : explain(errc::disconnected,
                      fmt::format("cannot connect to {}: {}", called_.address, at.error.message()));
    post_result(*std::exchange(at.handshake, std::nullopt), error);
}

// What arrived before a reset can still be read.
void virtual_connection::serve_read(side& at)
{
    if (!at.read) {
        return;
    }
    if (at.readable() != 0) {
        const std::size_t size =
            asio::buffer_copy(at.read->buffer, asio::buffer(&at.input[at.consumed], at.readable()));
        at.consumed += size;
        if (at.consumed >= at.buffered()) {
            at.input.erase(0, at.consumed);
            at.arrived -= std::exchange(at.consumed, 0);
        }
        end_request(at.read, {}, size);
        serve_write(peer_of(at));
    } else if (at.input_ended) {
        end_request(at.read, asio::error::eof);
    } else if (at.error) {
        end_request(at.read, at.error);
    }
}

void virtual_connection::serve_write(side& at)
{
    const network_faults& faults = net_->faults;
    side& to = peer_of(at);
    if (at.error) {
        end_request(at.write, at.error);
    }
    if (!at.write || to.buffered() >= faults.buffer) {
        return;
    }
    random_source& random = net_->random;
    std::size_t size = std::min(at.write->buffer.size(), faults.buffer - to.buffered());
    if (size > 1 && random.chance(faults.split)) {
        ++net_->counts.splits;
        size = 1 + random.below(size - 1);
    }
    if (random.chance(faults.reset)) {
        reset();
    }
    timeout delay = next_delay();
    if (random.chance(faults.stall)) {
        ++net_->counts.stalls;
        delay = random.between(delay, std::max(delay.duration(), faults.max_stall.duration()));
    }
    net_->counts.bytes += size;
    to.input.append(static_cast<const char*>(at.write->buffer.data()), size);
    send(to, signal::data, delay, size);
    end_request(at.write, {}, size);
}

void virtual_connection::serve(side& at)
{
    serve_handshake(at);
    serve_read(at);
    serve_write(at);
}

// Ending

void virtual_connection::close(side& at)
{
    const bool was_sound = !at.error;
    const bool has_unread_input = at.readable() != 0;
    shut(at, asio::error::operation_aborted);
    if (was_sound) {
        has_unread_input ? refuse(at) : send(peer_of(at), signal::end, next_delay());
    }
    await_arrival(at);
}

void virtual_connection::shut(side& at, act::error reason)
{
    at.closed = true;
    at.error = reason;
    at.consumed = at.arrived;
    at.input_ended = false;
    serve(at);
}

} // namespace act::sim::detail

#include "connection.hpp"

#include "services/fork_watch.hpp"
#include "sockets.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(error.hpp)

#include <algorithm>

namespace act::detail {
namespace {

using namespace std::chrono_literals;

/// Reads start small, for servers with many quiet connections, and double while they are filled.
constexpr std::size_t first_read_size = 2048;
constexpr std::size_t last_read_size = 32 << 10;
constexpr std::size_t datagram_read_size = 64 << 10;
/// A buffer over this is given back once the connection is quiet.
constexpr std::size_t large_buffer = 256 << 10;

/// How long to go on reading for replies that no caller waits for.
constexpr auto passing_interest = 250ms;
/// How often a closing connection checks whether the peer has everything.
constexpr auto linger_period = 5ms;
/// No server comes back sooner, so a call this soon after a reply saves the check for a closed
/// peer.
constexpr auto shortest_restart = 10us;

} // namespace

link attach(const initiator& loop, std::shared_ptr<multiplexer> line,
            std::unique_ptr<transport> connected, unique_function<void()> on_released)
{
    line->forbid_reconnection();
    auto attached = std::make_shared<connection>(loop, std::move(line), std::move(connected),
                                                 connection::observer{{}, std::move(on_released)});
    attached->start();
    return attached;
}

connection::connection(const initiator& loop, std::shared_ptr<multiplexer> line,
                       std::unique_ptr<transport> connected, observer told)
    : loop_{loop},
      line_{std::move(line)},
      transport_{std::move(connected)},
      observer_{std::move(told)},
      read_size_{line_->carries_datagrams() ? datagram_read_size : first_read_size},
      peer_{*line_},
      timer_{loop, [this] { shared_from_this()->on_timer(); }},
      watch_{loop, [this] { shared_from_this()->check_peer(); }},
      loop_gone_{loop, [this] { shared_from_this()->release(); }},
      fork_watch_{watch_for_fork(loop, [this] { shared_from_this()->leave_to_parent(); })}
{
}

connection::~connection()
{
    if (line_->is_carried_by(this)) {
        line_->set_carrier(nullptr);
    }
}

void connection::start()
{
    line_->set_carrier(this);
    if (transport_->async_handshake(handler_for(step::handshake))) {
        timer_.after(line_->options().connect_timeout);
    } else {
        stage_ = stage::opening;
        timer_.at_end_of_turn();
    }
    if (line_->is_closed()) {
        close();
    }
}

const asio::any_io_executor& connection::executor() const noexcept
{
    return loop_.get_executor();
}

transport::handler connection::handler_for(step which)
{
    return {shared_from_this(), which};
}

void connection::completed(step which, act::error error, std::size_t bytes)
{
    if (stage_ == stage::released) {
        return;
    }
    if (loop_.state()->is_closed()) {
        release();
        return;
    }
    if (error == asio::error::timed_out && writing_) { // The kernel has the same `peer_timeout`.
        error = peer_watch::stopped_reading();
    }
    loop_.driver()->run_in_turn([&] {
        if (which == step::read) {
            on_read(error, bytes);
        } else if (which == step::write) {
            on_write(error, bytes);
        } else if (error) {
            drop(error);
        } else {
            open();
        }
    });
}

void connection::open()
{
    timer_.cancel();
    stage_ = stage::open;
    if (line_->is_closed()) {
        close();
        return;
    }
    line_->request_attention();
    line_->opened();
}

void connection::on_timer()
{
    switch (stage_) {
    case stage::handshaking:
        drop(explain(errc::timed_out, "the handshake timed out"));
        break;
    case stage::opening:
        open();
        break;
    case stage::open: // The passing interest has run out.
        resting_ = true;
        write_error_ ? drop(write_error_) : attend();
        break;
    case stage::ending:
        finish(input_.empty()
                   ? act::error{errc::disconnected}
                   : explain(errc::disconnected, "disconnected in the middle of a message"));
        break;
    default:
        lingered_for_ += linger_period;
        linger();
    }
}

void connection::attend()
{
    if (stage_ != stage::open) {
        return;
    }
    if (write_error_) {
        read_last_input();
        return;
    }
    if (!writing_ && line_->has_output()) {
        line_->take_output(output_);
        if (!output_.empty()) { // A login step that could not be encoded has no bytes.
            write();
        }
    }
    update_reading();
    watch();
}

// A peer that left while this side was idle must not cost the next call, which can reconnect.
void connection::wake()
{
    const bool was_resting = std::exchange(resting_, false);
    if ((stage_ != stage::open && stage_ != stage::ending) || line_->has_output() ||
        !(was_resting || (is_idle_client() && loop_.now() - idle_since_ >= shortest_restart)) ||
        !transport_->peer_has_closed()) {
        return;
    }
    if (line_->listens()) {
        line_->hold_output(); // The peer's last messages are read first.
    } else {
        drop(errc::disconnected);
    }
}

bool connection::is_idle_client() const noexcept
{
    return line_->options().reconnect && !line_->depends_on_peer();
}

bool connection::could_answer(std::uint64_t id) const noexcept
{
    return transport_->could_answer(id);
}

// Writing

void connection::write()
{
    writing_ = true;
    transport_->async_write_some(asio::buffer(output_.view().substr(written_)),
                                 handler_for(step::write));
}

void connection::on_write(act::error error, std::size_t bytes)
{
    writing_ = false;
    // The peer has closed, but what it sent first may still be unread.
    if (stage_ < stage::closing &&
        (error == asio::error::broken_pipe || error == asio::error::connection_reset)) {
        write_error_ = error;
        line_->request_attention();
        return;
    }
    if (error) {
        drop(error);
        return;
    }
    lingered_for_ = {};
    written_ += bytes;
    peer_.wrote(written_ < output_.size());
    if (written_ < output_.size()) {
        write();
        return;
    }
    written_ = 0;
    output_.resize(0);
    if (stage_ == stage::closing) {
        linger();
        return;
    }
    line_->request_attention();
    line_->output_written();
    if (held_back_ && stage_ == stage::open) {
        take_input();
    }
}

// Reading

void connection::update_reading()
{
    switch (line_->wants_input()) {
    case multiplexer::interest::keen:
        resting_ = false;
        timer_.cancel();
        break;
    case multiplexer::interest::passing:
        if (!resting_ && !timer_.is_set()) {
            timer_.after(passing_interest);
        }
        break;
    case multiplexer::interest::none:
        resting_ = true;
        timer_.cancel();
    }
    if (resting_ || is_idle_client()) {
        line_->rest();
    }
    if (resting_) {
        if (reading_ && !writing_) {
            transport_->cancel();
        }
    } else if (!reading_ && !held_back_) {
        read();
    }
}

// It has all arrived, so a short silence means that there is no more.
void connection::read_last_input()
{
    if (line_->wants_input() != multiplexer::interest::keen || held_back_) {
        drop(write_error_);
        return;
    }
    if (!reading_ || !timer_.is_set()) {
        timer_.after(passing_interest);
    }
    if (!reading_) {
        read();
    }
}

void connection::read()
{
    // The buffer grows by what has arrived, never by what a message claims. But a read stops soon
    // after the claimed end, since what it brings of the next message must be moved to the front.
    const std::size_t missing = line_->take_missing();
    const std::size_t wanted =
        std::max(read_size_, missing != 0 ? missing + first_read_size : input_.size());
    const std::span<char> room = input_.room(read_size_);
    reading_ = true;
    transport_->async_read_some(asio::buffer(room.data(), std::min(room.size(), wanted)),
                                handler_for(step::read));
}

void connection::on_read(act::error error, std::size_t bytes)
{
    reading_ = false;
    const bool aborted = error == asio::error::operation_aborted;
    input_ended_ = error && !aborted;
    if (stage_ == stage::closing) {
        linger();
    } else if (aborted) {
        input_.trim();
        line_->request_attention();
    } else if (error == asio::error::eof && write_error_) {
        drop(write_error_);
    } else if (error == asio::error::eof) {
        stage_ = stage::ending;
        timer_.at({}); // Behind every completion that is ready.
    } else if (error) {
        drop(error);
    } else {
        if (const timeout spin = line_->options().spin; spin.is_set()) {
            loop_.driver()->expect_input(spin.duration());
        }
        ever_heard_ = true;
        peer_.heard();
        input_.resize(input_.size() + bytes);
        if (bytes >= read_size_ && read_size_ < last_read_size) {
            read_size_ *= 2;
        }
        take_input();
    }
}

void connection::take_input()
{
    line_->request_attention();
    act::error fault;
    std::size_t used = 0;
    try {
        used = line_->receive(input_.view(), fault);
    } catch (...) { // From a codec's scan, or one of its hooks: its place in the stream is lost.
        fault = to_error(std::current_exception());
    }
    if (stage_ != stage::open) {
        return;
    }
    input_.erase_front(line_->carries_datagrams() ? input_.size() : used);
    held_back_ = line_->is_congested();
    if (fault) {
        finish(fault);
    } else if (is_idle_client()) { // A handler of this very turn can outlast the peer.
        idle_since_ = loop_.now();
        line_->rest();
    }
}

// Watching the peer

bool connection::holds_large_buffers() const noexcept
{
    return std::max({input_.capacity(), output_.capacity(), line_->capacity()}) > large_buffer;
}

// A quiet connection is not watched, so that an idle server uses no CPU. TCP keep-alive has it.
void connection::watch()
{
    if (resting_ && !writing_) {
        watch_.cancel();
    } else if (!watch_.is_set() &&
               (writing_ || !input_.empty() || line_->depends_on_peer() || holds_large_buffers())) {
        watch_.after(peer_.period());
    }
}

void connection::check_peer()
{
    if (stage_ != stage::open) {
        return;
    }
    const bool was_silent = peer_.is_silent();
    if (const act::error death = peer_.check({.write = writing_,
                                              .rest_of_message = reading_ && !input_.empty(),
                                              .answer = reading_ && line_->depends_on_peer()})) {
        drop(death);
        return;
    }
    if (was_silent && !writing_ && holds_large_buffers()) {
        output_.trim();
        line_->trim();
        if (input_.empty() && input_.capacity() > large_buffer) {
            transport_->cancel(); // The read points into the buffer; its end trims it.
        }
    }
    watch();
}

// Ending

void connection::close()
{
    // A handshake goes on only if there is something to send after it.
    if (loop_.state()->is_closed() || epoch_.is_inherited() ||
        (stage_ < stage::open && !line_->needs_connection())) {
        drop(errc::disconnected);
    } else if (stage_ == stage::handshaking) {
        loop_gone_.at_close();
    } else {
        finish(errc::disconnected);
    }
}

void connection::finish(act::error reason)
{
    const auto keep = shared_from_this();
    stage_ = stage::closing;
    watch_.cancel();
    timer_.after(linger_period);
    loop_gone_.at_close();
    detach(reason, &last_output_);
    linger();
}

void connection::drop(act::error reason)
{
    const auto keep = shared_from_this();
    const bool attached = stage_ < stage::closing;
    stage_ = stage::released;
    if (attached) {
        detach(reason, nullptr);
    }
    release();
}

void connection::detach(act::error reason, byte_buffer* unsent)
{
    line_->set_carrier(nullptr);
    if (observer_.on_detached) {
        observer_.on_detached(ever_heard_ && !line_->is_logging_in());
    }
    line_->lost(reason, unsent);
}

// Closing with input unread makes TCP discard what it has yet to send, so input is read and
// dropped until the peer has it all.
void connection::linger()
{
    if (!writing_ && !write_error_ && !last_output_.empty()) {
        output_.swap(last_output_);
        write();
    }
    // The peer is told at once, or it would send its next call here while this waits.
    const bool delivered =
        !writing_ && (write_error_ ||
                      (transport_->end_output() && (input_ended_ || transport_->is_delivered())));
    if (delivered || lingered_for_ >= line_->options().close_timeout.duration()) {
        release();
        return;
    }
    if (!reading_ && !input_ended_) {
        reading_ = true;
        transport_->async_read_some(
            asio::buffer(discarded_.room(last_read_size).data(), last_read_size),
            handler_for(step::read));
    }
    if (!timer_.is_set()) {
        timer_.after(linger_period);
    }
}

void connection::release()
{
    stage_ = stage::released;
    timer_.cancel();
    watch_.cancel();
    if (epoch_.is_inherited()) {
        transport_->disown();
    }
    transport_->close();
    if (const auto told = std::exchange(observer_.on_released, {})) {
        told();
    }
}

// Two processes on one connection would take each other's replies.
void connection::leave_to_parent()
{
    transport_->close(); // The child has an epoll set of its own by now.
    drop(left_to_parent());
}

} // namespace act::detail

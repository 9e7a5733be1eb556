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
/// While calls wait, the socket is emptied quickly, so that the age of each is known.
constexpr std::size_t backlog_read_size = 1 << 20;
constexpr std::size_t bulk_read_size = 256 << 10;
constexpr std::size_t datagram_read_size = 64 << 10;
/// Buffers that come to more than this are given back once the connection is quiet. A server may
/// have many thousands of connections.
constexpr std::size_t large_buffers = 256 << 10;
constexpr std::size_t large_server_buffers = 24 << 10;
/// The same for a client that has nothing in flight, and so has no timer.
constexpr std::size_t largest_idle_buffers = 8 << 20;

/// After this long with no read, what comes next may have lain in the socket.
constexpr auto pause_in_reading = 10ms;
constexpr auto memory_retry = 20ms;

/// How long to go on reading for replies that no caller waits for.
constexpr auto late_reply_wait = 250ms;
/// How often a closing connection checks whether the peer has everything.
constexpr auto linger_period = 5ms;
/// No server restarts faster than this, so a call that follows a reply so soon skips the system
/// call that checks for a closed peer.
constexpr auto shortest_restart = 10us;

} // namespace

link attach(const initiator& loop, std::shared_ptr<multiplexer> mux,
            std::unique_ptr<transport> connected, unique_function<void()> on_released)
{
    mux->forbid_reconnection();
    auto attached = std::make_shared<connection>(loop, std::move(mux), std::move(connected),
                                                 connection::observer{{}, std::move(on_released)});
    attached->start();
    return attached;
}

connection::connection(const initiator& loop, std::shared_ptr<multiplexer> mux,
                       std::unique_ptr<transport> connected, observer notify)
    : loop_{loop},
      mux_{std::move(mux)},
      transport_{std::move(connected)},
      observer_{std::move(notify)},
      read_size_{mux_->carries_datagrams() ? datagram_read_size : first_read_size},
      peer_{*mux_},
      memory_{mux_->budget(), mux_->options().max_message},
      timer_{loop, [this] { shared_from_this()->on_timer(); }},
      watch_{loop, [this] { shared_from_this()->check_liveness(); }},
      memory_check_{loop, [this] { shared_from_this()->check_memory(); }},
      memory_retry_{loop, [this] { mux_->request_flush(); }},
      loop_closing_{loop, [this] { shared_from_this()->release(); }},
      fork_watch_{watch_for_fork(loop, [this] { shared_from_this()->leave_to_parent(); })}
{
}

connection::~connection()
{
    if (mux_->is_driven_by(this)) {
        mux_->set_driver(nullptr);
    }
}

void connection::start()
{
    loop_closing_.at_close();
    mux_->set_driver(this);
    if (transport_->async_handshake(handler_for(step::handshake))) {
        timer_.after(mux_->options().connect_timeout);
    } else {
        stage_ = stage::opening;
        timer_.at_end_of_turn();
    }
    if (mux_->is_closed()) {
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
    if (loop_.is_closed()) {
        release();
        return;
    }
    if (error == asio::error::timed_out && writing_) { // The kernel has the same `peer_timeout`.
        error = peer_watch::stopped_reading();
    }
    loop_.run_in_turn([&] {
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
    if (mux_->is_closed()) {
        close();
        return;
    }
    mux_->request_flush();
    mux_->opened();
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
    case stage::open: // The wait for late replies is over.
        reads_paused_ = true;
        write_error_ ? drop(write_error_) : flush();
        break;
    case stage::ending:
        if (mux_->waiting_input() == codec::backlog::owed) {
            mux_->request_flush(); // That or a later one comes back here.
            break;
        }
        finish(input_.empty()
                   ? act::error{errc::disconnected}
                   : explain(errc::disconnected, "disconnected in the middle of a message"));
        break;
    default:
        lingered_for_ += linger_period;
        linger();
    }
}

void connection::flush()
{
    // Input that was held back runs methods here, while no read keeps this connection alive.
    const auto keep = shared_from_this();
    try {
        move_bytes();
    } catch (const std::bad_alloc&) {
        drop(to_error(std::current_exception()));
    }
}

void connection::move_bytes()
{
    if (stage_ == stage::open && input_blocked_ && !mux_->is_blocked()) [[unlikely]] {
        take_input();
    }
    const bool is_ending = stage_ == stage::ending && !timer_.is_set();
    if (stage_ != stage::open && !is_ending) {
        return;
    }
    if (write_error_) {
        read_last_input();
        return;
    }
    if (!writing_ && mux_->has_output()) {
        mux_->take_output(output_);
        if (!output_.empty()) { // A login step that could not be encoded has no bytes.
            write();
        }
    }
    if (!is_ending) [[likely]] {
        update_reading();
    } else if (mux_->waiting_input() != codec::backlog::owed) {
        timer_.at({});
    }
    watch();
    count_buffers();
}

// If the peer closed while this side was idle, the next call must reconnect instead of failing.
void connection::check_peer_closed()
{
    const bool was_paused = std::exchange(reads_paused_, false);
    if ((stage_ != stage::open && stage_ != stage::ending) || mux_->has_output() ||
        !(was_paused || (is_idle_client() && loop_.now() - idle_since_ >= shortest_restart)) ||
        !transport_->peer_has_closed()) {
        return;
    }
    if (mux_->listens()) {
        mux_->hold_output(); // The peer's last messages are read first.
    } else {
        drop(errc::disconnected);
    }
}

bool connection::is_idle_client() const noexcept
{
    return mux_->options().reconnect && !mux_->depends_on_peer();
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
        mux_->request_flush();
        return;
    }
    if (error) {
        drop(error);
        return;
    }
    lingered_for_ = {};
    written_ += bytes;
    memory_.moved(bytes);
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
    mux_->request_flush();
    mux_->output_written();
}

// Reading

void connection::update_reading()
{
    switch (mux_->wants_input()) {
    case multiplexer::read_interest::wanted:
        reads_paused_ = false;
        timer_.cancel();
        break;
    case multiplexer::read_interest::late_replies:
        if (!reads_paused_ && !timer_.is_set()) {
            timer_.after(late_reply_wait);
        }
        break;
    case multiplexer::read_interest::none:
        reads_paused_ = true;
        timer_.cancel();
    }
    if (reads_paused_ || is_idle_client()) {
        mux_->mark_idle();
    }
    if (reads_paused_) {
        if (reading_ && !writing_) {
            transport_->cancel();
        }
    } else if (!reading_ && !input_blocked_) {
        read();
    }
}

// After a failed write, the peer's last input has already arrived. A short silence ends the wait.
void connection::read_last_input()
{
    if (mux_->is_input_paused() && !mux_->is_congested() && !input_ended_) {
        timer_.after(mux_->options().close_timeout); // Its notifications are still run.
        return;
    }
    if (mux_->wants_input() != multiplexer::read_interest::wanted || input_blocked_ ||
        input_ended_) {
        drop(write_error_);
        return;
    }
    if (!reading_ || !timer_.is_set()) {
        timer_.after(late_reply_wait);
    }
    if (!reading_) {
        read();
    }
}

void connection::read()
{
    if (input_.size() >= last_read_size && input_.capacity() - input_.size() < read_size_ &&
        !memory_.allows_doubling(input_.capacity(), mux_->buffer_bytes())) [[unlikely]] {
        memory_retry_.after(memory_retry);
        return;
    }
    // The buffer grows by what has arrived, never by what a message claims. But a read stops soon
    // after the claimed end, since what it brings of the next message must be moved to the front.
    const std::size_t missing = mux_->take_missing();
    const std::size_t wanted =
        std::max(read_size_, missing != 0 ? missing + first_read_size : input_.size());
    const std::span<char> room = input_.room(read_size_);
    reading_ = true;
    read_room_ = std::min(room.size(), wanted);
    transport_->async_read_some(asio::buffer(room.data(), read_room_), handler_for(step::read));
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
        mux_->request_flush();
    } else if (error == asio::error::eof && write_error_) {
        drop(write_error_);
    } else if (error == asio::error::eof) {
        stage_ = stage::ending;
        timer_.at({}); // An expired timer runs after every completion that is ready.
    } else if (error) {
        drop(error);
    } else {
        if (const timeout spin = mux_->options().spin; spin.is_set()) {
            loop_.expect_input(spin.duration());
        }
        has_received_ = true;
        peer_.received();
        input_.resize(input_.size() + bytes);
        memory_.moved(bytes);
        note_arrival(bytes == read_room_);
        if (bytes >= read_size_ && read_size_ < largest_read()) {
            read_size_ *= 2;
        }
        take_input();
    }
}

std::size_t connection::largest_read() noexcept
{
    const std::size_t wanted = mux_->waiting_input() != codec::backlog::none ? backlog_read_size
                               : mux_->take_expects_bulk()                   ? bulk_read_size
                                                                             : last_read_size;
    return wanted == last_read_size || memory_.is_short(4 * wanted) ? last_read_size : wanted;
}

void connection::note_arrival(bool has_more)
{
    if (mux_->listens()) {
        const time_point now = loop_.now();
        const bool follows_pause = now - std::exchange(last_read_, now) > pause_in_reading;
        mux_->set_last_read(
            {follows_pause ? now - transport_->input_age() : now, follows_pause, has_more});
    }
}

void connection::take_input()
{
    mux_->request_flush();
    act::error fault;
    std::size_t used = 0;
    try {
        used = mux_->receive(input_.view(), fault);
    } catch (...) { // From a codec's scan, or one of its hooks: its place in the stream is lost.
        fault = to_error(std::current_exception());
    }
    if (stage_ != stage::open) {
        return;
    }
    input_.erase_front(mux_->carries_datagrams() ? input_.size() : used);
    input_blocked_ = mux_->is_blocked();
    if (used != 0) {
        memory_.end_overdraft();
    }
    if (fault) {
        finish(fault);
    } else if (is_idle_client()) { // The peer may close while this turn's handlers run.
        idle_since_ = loop_.now();
        mux_->mark_idle();
    }
}

// Watching the peer

// A quiet connection is not watched, so that an idle server uses no CPU. TCP keep-alive covers it.
void connection::watch()
{
    if (reads_paused_ && !writing_) {
        watch_.cancel();
    } else if (!watch_.is_set() && (writing_ || !input_.empty() || mux_->depends_on_peer())) {
        watch_.after(peer_.period());
    }
}

void connection::check_liveness()
{
    if (stage_ != stage::open) {
        return;
    }
    // With no read pending, only a write can tell a peer that has gone from one that sends no more.
    if (input_blocked_ && !writing_ && transport_->peer_has_closed()) {
        mux_->probe();
    }
    const bool waits_for_memory = !reading_ && !input_blocked_ && memory_.is_blocked();
    if (const act::error death = peer_.check({.write = writing_,
                                              .rest_of_message = reading_ && !input_.empty(),
                                              .answer = reading_ && mux_->depends_on_peer(),
                                              .memory = waits_for_memory})) {
        drop(death);
        return;
    }
    watch();
}

// Memory

bool connection::holds_large_buffers() const noexcept
{
    return mux_->buffer_bytes() > (mux_->budget() ? large_server_buffers : large_buffers);
}

void connection::count_buffers()
{
    mux_->count_buffers(input_.capacity() + output_.capacity());
    const std::size_t held = mux_->buffer_bytes();
    const bool is_idle = reads_paused_ && !writing_;
    if (!holds_large_buffers() || is_idle) [[likely]] {
        memory_check_.cancel();
    } else if (!memory_check_.is_set()) {
        memory_check_.after(memory_watch::period);
    }
    if (holds_large_buffers() && (is_idle ? held > largest_idle_buffers : memory_.is_short(held)))
        [[unlikely]] {
        trim_buffers();
    }
}

void connection::check_memory()
{
    const bool waits_for_peer = writing_ || (reading_ && !input_.empty());
    switch (memory_.check(waits_for_peer)) {
    case memory_watch::advice::drop:
        drop(explain(errc::overloaded, "the peer stalled while it held memory that was needed"));
        return;
    case memory_watch::advice::trim:
        trim_buffers();
        break;
    case memory_watch::advice::keep:
        break;
    }
    if (holds_large_buffers()) {
        memory_check_.after(memory_watch::period);
    }
}

void connection::trim_buffers()
{
    if (!writing_) {
        output_.trim();
    }
    mux_->trim();
    if (!mux_->carries_datagrams()) {
        read_size_ = first_read_size;
    }
    if (!reading_) {
        input_.trim();
    } else if (!writing_ && input_.capacity() > 4 * std::max(read_size_, input_.size())) {
        transport_->cancel(); // The read uses the buffer, so `on_read` trims it.
    }
    mux_->count_buffers(input_.capacity() + output_.capacity());
}

// Ending

void connection::close()
{
    // A handshake goes on only if there is something to send after it.
    if (loop_.is_closed() || epoch_.is_inherited() ||
        (stage_ < stage::open && !mux_->needs_connection())) {
        drop(errc::disconnected);
    } else if (stage_ != stage::handshaking) {
        finish(errc::disconnected);
    }
}

void connection::finish(act::error reason)
{
    const auto keep = shared_from_this();
    stage_ = stage::closing;
    watch_.cancel();
    memory_check_.cancel();
    memory_retry_.cancel();
    timer_.after(linger_period);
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
    mux_->set_driver(nullptr);
    if (observer_.on_detached) {
        observer_.on_detached(has_received_ && !mux_->is_logging_in());
    }
    mux_->lost(reason, unsent);
}

// Closing with input unread makes TCP discard what it has yet to send, so input is read and
// dropped until the peer has it all.
void connection::linger()
{
    if (!writing_ && !write_error_ && !last_output_.empty()) {
        output_.swap(last_output_);
        write();
    }
    // The output is shut down at once, so that the peer sends its next call on a new connection.
    const bool delivered =
        !writing_ && (write_error_ ||
                      (transport_->end_output() && (input_ended_ || transport_->is_delivered())));
    if (delivered || lingered_for_ >= mux_->options().close_timeout.duration()) {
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
    loop_closing_.cancel();
    stage_ = stage::released;
    timer_.cancel();
    watch_.cancel();
    memory_check_.cancel();
    memory_retry_.cancel();
    memory_.end_overdraft();
    if (mux_->budget()) { // A handle to the peer may keep the multiplexer for long.
        mux_->release_buffers();
    }
    if (epoch_.is_inherited()) {
        transport_->disown();
    }
    transport_->close();
    if (const auto notify = std::exchange(observer_.on_released, {})) {
        notify();
    }
}

// Two processes on one connection would take each other's replies.
void connection::leave_to_parent()
{
    transport_->close(); // The child has an epoll set of its own by now.
    drop(left_to_parent());
}

} // namespace act::detail

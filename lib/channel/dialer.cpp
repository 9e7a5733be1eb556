#include "connect_attempt.hpp"
#include "connection.hpp"
#include "proactor/backoff.hpp"
#include "services/fork_watch.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace act::detail {
namespace {

/// Drives a multiplexer while it has no connection, and decides when to make the next one.
class dialer final : public multiplexer::io_driver, public std::enable_shared_from_this<dialer> {
public:
    dialer(const initiator& loop, std::shared_ptr<multiplexer> mux, endpoint remote)
        : loop_{loop},
          mux_{std::move(mux)},
          remote_{std::move(remote)},
          pauses_{mux_->options().first_backoff, mux_->options().last_backoff},
          retry_{loop, [this] { shared_from_this()->flush(); }},
          fork_watch_{watch_for_fork(loop, [this] { shared_from_this()->reset_after_fork(); })}
    {
        mux_->set_driver(this);
        mux_->check_calls_with([this] { return check_call(); });
    }

    dialer(const dialer&) = delete;
    dialer& operator=(const dialer&) = delete;

    ~dialer()
    {
        mux_->check_calls_with({});
        if (mux_->is_driven_by(this)) {
            mux_->set_driver(nullptr);
        }
    }

    void connect()
    {
        retry_.cancel();
        retry_is_wanted_ = false;
        times_out_at_ = mux_->options().connect_timeout.after(loop_.now());
        auto attempt = std::make_shared<connect_attempt>(
            loop_, remote_, mux_, failures_,
            [self = shared_from_this()](std::unique_ptr<transport> connected, act::error error) {
                self->attempt_.reset();
                connected ? self->on_connected(std::move(connected)) : self->drop(error);
            });
        attempt_ = attempt;
        attempt->start();
    }

    void flush() override
    {
        if (!attempt_.expired() || !mux_->is_driven_by(this)) {
            return;
        }
        const bool is_wanted =
            mux_->needs_connection() || retry_is_wanted_ || mux_->options().stay_connected;
        if (mux_->is_closed() || !is_wanted) {
            retry_.cancel();
        } else if (loop_.now() >= not_before_) {
            connect();
        } else {
            retry_.at(not_before_);
        }
    }

    void close() override
    {
        const auto keep = shared_from_this();
        retry_.cancel();
        // Queued notifications get a last chance: the attempt that is under way, or one more.
        const bool has_more =
            mux_->needs_connection() && !loop_.is_closed() && !epoch_.is_inherited();
        if (const auto attempt = attempt_.lock(); attempt && !has_more) {
            attempt->abort();
        } else if (!attempt && has_more) {
            connect();
        }
    }

    void drop(act::error reason) override
    {
        peer_ = state_after_loss(false);
        resume_dialling(loop_.now(), false);
        mux_->lost(reason);
    }

private:
    /// What the last attempt showed. A peer that refuses does so quickly, so a call can afford to
    /// wait for the next attempt. One that timed out would hold the call for as long again.
    enum class peer_state : std::uint8_t { maybe_up, refused, timed_out };

    /// The error for a call that need not wait to learn that the peer is down.
    act::error check_call()
    {
        if (peer_ == peer_state::maybe_up) {
            return {};
        }
        if (!mux_->is_closed()) {
            const time_point down_until =
                peer_ == peer_state::refused ? not_before_ : outage_memory.after(not_before_);
            if (mux_->options().wait_for_connection || loop_.now() >= down_until) {
                return {};
            }
            // An attempt that is under way will do.
            retry_is_wanted_ = attempt_.expired() && mux_->is_driven_by(this);
            mux_->request_flush();
        }
        const std::string cause = mux_->close_reason().message();
        return explain(errc::disconnected,
                       cause.starts_with("cannot connect")
                           ? cause
                           : fmt::format("cannot connect to {}: {}", remote_, cause));
    }

    /// It comes before the multiplexer hears of the loss.
    [[nodiscard]] peer_state state_after_loss(bool was_healthy) const
    {
        if (mux_->is_closed() || was_healthy) {
            return peer_state::maybe_up;
        }
        if (!mux_->is_open() || mux_->is_logging_in()) {
            return loop_.now() >= times_out_at_ ? peer_state::timed_out : peer_state::refused;
        }
        // To hang up on a call without a word may be a restart. After another failure it is more
        // likely a proxy with nothing behind it.
        return last_failed_ && mux_->awaited() != 0 && !mux_->carries_datagrams()
                   ? peer_state::refused
                   : peer_state::maybe_up;
    }

    /// The attempt that is under way, and the frames that wait for it, belong to the parent.
    void reset_after_fork()
    {
        epoch_ = {};
        retry_is_wanted_ = false;
        const bool had_work = mux_->needs_connection();
        if (!mux_->is_open() && mux_->awaited() != 0) { // Even those that wait for a connection.
            mux_->fail_calls(left_to_parent());
        }
        const auto attempt = std::exchange(attempt_, {}).lock();
        if (attempt) {
            attempt->leave_to_parent();
        }
        if (mux_->is_driven_by(this) && (attempt || had_work)) {
            peer_ = peer_state::maybe_up;
            mux_->request_flush();
            mux_->lost(left_to_parent());
        }
    }

    void on_connected(std::unique_ptr<transport> connected)
    {
        connection::observer notify;
        notify.on_detached = [weak = weak_from_this(), since = loop_.now(),
                              epoch = epoch_](bool was_healthy) {
            // A peer that accepts and then hangs up at once is backed off from as well.
            if (const auto self = weak.lock()) {
                self->peer_ = self->state_after_loss(was_healthy || epoch.is_inherited());
                self->resume_dialling(was_healthy ? since : self->loop_.now(), was_healthy);
            }
        };
        const auto made =
            std::make_shared<connection>(loop_, mux_, std::move(connected), std::move(notify));
        connection_ = made;
        made->start();
    }

    /// The next attempt waits for one pause from `start`.
    void resume_dialling(time_point start, bool was_healthy)
    {
        connection_.reset();
        mux_->set_driver(this);
        mux_->request_flush();
        last_failed_ = !was_healthy;
        if (was_healthy) {
            pauses_.reset();
        } else {
            ++failures_;
        }
        not_before_ = pauses_.next(loop_.random_bits()).after(start);
    }

    initiator loop_;
    std::shared_ptr<multiplexer> mux_;
    endpoint remote_;
    std::weak_ptr<connect_attempt> attempt_;
    link connection_;
    std::size_t failures_ = 0;
    bool last_failed_ = false;
    peer_state peer_ = peer_state::maybe_up;
    /// A call was failed at once, which is worth one attempt when the pause is over.
    bool retry_is_wanted_ = false;
    time_point times_out_at_;
    backoff pauses_;
    time_point not_before_;
    alarm retry_;
    process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
};

} // namespace

link dial(const initiator& loop, std::shared_ptr<multiplexer> mux, endpoint remote)
{
    if (mux->options().tls && remote.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"TLS needs a stream, and not UDP"};
    }
    auto made = std::make_shared<dialer>(loop, std::move(mux), std::move(remote));
    if (!loop.is_shut_down()) {
        made->connect();
    }
    return made;
}

} // namespace act::detail

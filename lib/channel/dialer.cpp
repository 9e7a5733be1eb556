#include "backoff.hpp"
#include "connect_attempt.hpp"
#include "connection.hpp"
#include "services/fork_watch.hpp"

#include <stdexcept>

namespace act::detail {
namespace {

/// Carries a multiplexer between its connections: it decides when to make the next one.
class dialer final : public multiplexer::carrier, public std::enable_shared_from_this<dialer> {
public:
    dialer(const initiator& loop, std::shared_ptr<multiplexer> line, endpoint remote)
        : loop_{loop},
          line_{std::move(line)},
          remote_{std::move(remote)},
          pauses_{line_->options().first_backoff, line_->options().last_backoff},
          retry_{loop, [this] { shared_from_this()->attend(); }},
          fork_watch_{watch_for_fork(loop, [this] { shared_from_this()->start_afresh(); })}
    {
        line_->set_carrier(this);
    }

    dialer(const dialer&) = delete;
    dialer& operator=(const dialer&) = delete;

    ~dialer()
    {
        if (line_->is_carried_by(this)) {
            line_->set_carrier(nullptr);
        }
    }

    void connect()
    {
        retry_.cancel();
        auto attempt = std::make_shared<connect_attempt>(
            loop_, remote_, line_, failures_,
            [self = shared_from_this()](std::unique_ptr<transport> connected, act::error error) {
                self->attempt_.reset();
                connected ? self->on_connected(std::move(connected)) : self->drop(error);
            });
        attempt_ = attempt;
        attempt->start();
    }

    void attend() override
    {
        if (!attempt_.expired() || !line_->is_carried_by(this)) {
            return;
        }
        if (line_->is_closed() || !(line_->needs_connection() || line_->options().stay_connected)) {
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
        // Notifications that were accepted get the attempt that is under way, or one more.
        const bool has_more =
            line_->needs_connection() && !loop_.state()->is_closed() && !epoch_.is_inherited();
        if (const auto attempt = attempt_.lock(); attempt && !has_more) {
            attempt->abort();
        } else if (!attempt && has_more) {
            connect();
        }
    }

    void drop(act::error reason) override
    {
        take_over(loop_.now(), false);
        line_->lost(reason);
    }

private:
    /// In the child of a `fork`. The attempt, and what waits for it, are the parent's to finish.
    void start_afresh()
    {
        epoch_ = {};
        const auto attempt = std::exchange(attempt_, {}).lock();
        if (attempt) {
            attempt->leave_to_parent();
        }
        if (line_->is_carried_by(this) && (attempt || line_->needs_connection())) {
            line_->request_attention();
            line_->lost(left_to_parent());
        }
    }

    void on_connected(std::unique_ptr<transport> connected)
    {
        connection::observer told;
        told.on_detached = [weak = weak_from_this(), since = loop_.now()](bool peer_spoke) {
            // A peer that accepts and then hangs up at once is backed off from as well.
            if (const auto self = weak.lock()) {
                self->take_over(peer_spoke ? since : self->loop_.now(), peer_spoke);
            }
        };
        const auto made =
            std::make_shared<connection>(loop_, line_, std::move(connected), std::move(told));
        connection_ = made;
        made->start();
    }

    /// The next attempt waits for one pause from `start`.
    void take_over(time_point start, bool was_healthy)
    {
        connection_.reset();
        line_->set_carrier(this);
        line_->request_attention();
        if (was_healthy) {
            pauses_.reset();
        } else {
            ++failures_;
        }
        not_before_ = timeout{pauses_.next(loop_.driver()->random_bits())}.after(start);
    }

    initiator loop_;
    std::shared_ptr<multiplexer> line_;
    endpoint remote_;
    std::weak_ptr<connect_attempt> attempt_;
    link connection_;
    std::size_t failures_ = 0;
    backoff pauses_;
    time_point not_before_;
    alarm retry_;
    process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
};

} // namespace

link dial(const initiator& loop, std::shared_ptr<multiplexer> line, endpoint remote)
{
    if (line->options().tls && remote.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"TLS needs a stream, and not UDP"};
    }
    auto made = std::make_shared<dialer>(loop, std::move(line), std::move(remote));
    if (!loop.is_shut_down()) {
        made->connect();
    }
    return made;
}

} // namespace act::detail

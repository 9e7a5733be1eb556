#pragma once

#include "nats/broker_state.hpp"
#include "nats/server_connection.hpp"
#include "proactor/backoff.hpp"

#include <act/channel/channel.hpp>

#include <map>
#include <optional>

namespace act::nats::detail {

class participant;

/// One loop's connection to a broker, which the loop's clients, services and topics share. It
/// keeps their subscriptions, and moves from server to server: after a loss, or ahead of one when
/// a server says that it is a lame duck. It lasts as long as they do.
class cluster_connection : public std::enable_shared_from_this<cluster_connection> {
public:
    struct subscription {
        participant* owner;
        std::string subject;
        std::string queue = {};
        /// A message must not come twice, so it is never on two servers at once.
        bool is_exclusive = false;
        /// Messages that are on their way are still delivered.
        bool is_withdrawn = false;
        act::error refusal = {};
    };

    /// Throws in the child of a `fork`.
    [[nodiscard]] static std::shared_ptr<cluster_connection> of(const broker& through,
                                                                const initiator& loop);

    cluster_connection(std::shared_ptr<broker_state> broker, const initiator& loop);
    ~cluster_connection();

    [[nodiscard]] const broker_options& options() const noexcept { return broker_->options; }

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    /// Whether two servers may have the same subscriptions.
    [[nodiscard]] bool is_moving() const noexcept { return previous_ || (active_ && next_); }

    // For participants

    void join(participant& added);
    void leave(participant& gone) noexcept;
    void subscribe(subscription wanted);
    void unsubscribe(const participant& owner, bool only_queues = false);
    /// Why a server has refused one of that owner's subscriptions, if so.
    [[nodiscard]] act::error refusal_for(const participant& owner) const;
    /// Has `sender` give up what it has queued, once a server can take it.
    void request_send(std::weak_ptr<participant> sender);
    /// The error for a call that need not wait to learn that no server can be reached. If there is
    /// one, the servers are tried again when the pause is over.
    [[nodiscard]] act::error check_call() { return unreachable_ ? refuse_call() : act::error{}; }
    /// Counts a participant that waits for messages, or has stopped.
    void count_listener(bool is_listening) noexcept;

    // For server connections

    void request_update() noexcept;
    void deliver(std::uint64_t id, const message& incoming);
    void on_ready();
    void on_info(const server_connection& from);
    void on_closed(const server_connection& which, const act::error& error);
    void note_error(const act::error& error);

private:
    using server_channel = std::unique_ptr<channel<server_connection>>;

    [[nodiscard]] act::error refuse_call();
    void update();
    void set_in_use(bool in_use);
    void connect();
    void on_attempt_failed(const act::error& error);
    void switch_server();
    void send_subscription(server_connection& to, std::uint64_t id);
    void set_server(std::string url);
    void send_queued();
    void shut_down();
    /// A copy, since a participant's hook may destroy others.
    [[nodiscard]] std::vector<std::shared_ptr<participant>> participants() const;

    std::shared_ptr<broker_state> broker_;
    initiator loop_;

    std::vector<participant*> participants_;
    std::vector<std::weak_ptr<participant>> senders_;
    std::size_t listeners_ = 0;
    std::map<std::uint64_t, subscription> subscriptions_;
    std::uint64_t last_subscription_ = 0;

    /// The one that is being made, the one in use, and the lame duck that was in use before it.
    server_channel next_;
    server_channel active_;
    server_channel previous_;

    /// The next to try is the first.
    std::deque<endpoint> servers_;
    std::size_t failures_ = 0;
    /// Why the last round found no server, until one is found.
    act::error unreachable_;
    /// When the attempt that is under way times out.
    time_point times_out_at_;
    /// Whether one did in this round, and in the last whole round.
    bool round_timed_out_ = false;
    bool last_round_timed_out_ = false;
    /// At the start, after a loss, and after a call was failed at once, each server is tried even
    /// if nothing waits for one.
    bool is_first_round_ = true;
    bool was_needed_ = false;
    /// For the next attempt alone, at a server that has asked for it.
    act::tls required_tls_;
    time_point ready_at_;
    /// Since when nothing has read from `active_`.
    std::optional<time_point> idle_since_;
    /// It was idle for long, so it may have missed a notice. Nothing is published until that is
    /// known.
    bool is_catching_up_ = false;
    act::detail::backoff pauses_;
    time_point not_before_;

    alarm update_;
    alarm retry_;
    /// For `next_`: its time limit, and once it is ready, the moment to switch to it.
    alarm next_step_;
    alarm shutdown_;
};

} // namespace act::nats::detail

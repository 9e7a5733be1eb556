#include "nats/cluster_connection.hpp"

#include "nats/participant.hpp"

#include <algorithm>
#include <limits>
#include <random>

namespace act::nats::detail {
namespace {

/// How long a cluster gets to learn of the subscriptions on a new server, before those on a lame
/// duck end. Nothing tells a client when it has.
constexpr std::chrono::milliseconds propagation_delay{250};

/// Well under the 10 s that a lame duck gives its clients by default.
constexpr std::chrono::seconds long_idle{1};

void detach_and_close(std::unique_ptr<channel<server_connection>>& connection)
{
    if (const auto ending = std::move(connection)) {
        ending->codec().owner = nullptr;
    }
}

} // namespace

std::shared_ptr<cluster_connection> cluster_connection::of(const broker& through,
                                                           const initiator& loop)
{
    const std::shared_ptr<broker_state>& state = through.state_;
    if (state->epoch.is_inherited()) {
        throw system_error{through.last_error()};
    }
    const std::scoped_lock held{state->mutex};
    for (const broker_state::loop_entry& known : state->loops) {
        if (auto found = known.loop == loop ? known.connection.lock() : nullptr) {
            return found;
        }
    }
    state->loops.reserve(state->loops.size() + 1); // The destructor would need the lock.
    auto made = std::make_shared<cluster_connection>(state, loop);
    state->loops.push_back({loop, made, {}});
    return made;
}

cluster_connection::cluster_connection(std::shared_ptr<broker_state> broker, const initiator& loop)
    : broker_{std::move(broker)},
      loop_{loop},
      servers_{broker_->servers.begin(), broker_->servers.end()},
      pauses_{options().first_backoff, options().last_backoff},
      update_{loop, [this] { shared_from_this()->update(); }},
      retry_{loop, [this] { request_update(); }},
      next_step_{loop,
                 [this] {
                     const auto keep = shared_from_this();
                     next_->codec().is_ready ? switch_server()
                                             : next_->line()->close(errc::timed_out);
                 }},
      shutdown_{loop, [this] { shared_from_this()->shut_down(); }}
{
    std::ranges::shuffle(servers_, std::mt19937_64{loop_.random_bits()});
    request_update();
}

cluster_connection::~cluster_connection()
{
    detach_and_close(next_);
    detach_and_close(active_);
    detach_and_close(previous_);
    if (!broker_->epoch.is_inherited()) {
        const std::scoped_lock held{broker_->mutex};
        std::erase_if(broker_->loops, [](const auto& each) { return each.connection.expired(); });
    }
}

// Participants

void cluster_connection::join(participant& added)
{
    participants_.push_back(&added);
    if (!shutdown_.is_set()) {
        shutdown_.at_shutdown();
    }
}

void cluster_connection::leave(participant& gone) noexcept
{
    std::erase(participants_, &gone);
    std::erase_if(subscriptions_, [&](const auto& each) { return each.second.owner == &gone; });
    request_update();
}

std::vector<std::shared_ptr<participant>> cluster_connection::participants() const
{
    std::vector<std::shared_ptr<participant>> all;
    for (participant* const each : participants_) {
        if (auto alive = each->weak_from_this().lock()) {
            all.push_back(std::move(alive));
        }
    }
    return all;
}

void cluster_connection::subscribe(subscription wanted)
{
    const std::uint64_t id = ++last_subscription_;
    const bool is_exclusive = wanted.is_exclusive;
    subscriptions_.emplace(id, std::move(wanted));
    if (next_ && next_->codec().is_ready && !is_exclusive) {
        send_subscription(next_->codec(), id);
    }
    if (active_) {
        send_subscription(active_->codec(), id);
    }
}

// A refusal does not say which subscription it is for, so a ping follows each.
void cluster_connection::send_subscription(server_connection& to, std::uint64_t id)
{
    const subscription& wanted = subscriptions_.at(id);
    to.flush(
        [this, &to, id](const act::error& error) {
            const act::error refusal = to.take_refusal();
            if (!error && subscriptions_.contains(id)) {
                subscriptions_.at(id).refusal = refusal;
            }
        },
        fmt::format("SUB {} {} {}\r\n", wanted.subject, wanted.queue, id));
}

void cluster_connection::unsubscribe(const participant& owner, bool only_queues)
{
    for (auto& [id, each] : subscriptions_) {
        if (each.owner == &owner && !(only_queues && each.queue.empty()) &&
            !std::exchange(each.is_withdrawn, true)) {
            for (const auto* const on : {active_.get(), next_.get()}) {
                if (on != nullptr && on->codec().is_ready) {
                    on->codec().send(fmt::format("UNSUB {}\r\n", id));
                }
            }
        }
    }
}

act::error cluster_connection::refusal_for(const participant& owner) const
{
    const auto found = std::ranges::find_if(subscriptions_, [&](const auto& each) {
        return each.second.owner == &owner && each.second.refusal;
    });
    return found != subscriptions_.end() ? found->second.refusal : act::error{};
}

void cluster_connection::deliver(std::uint64_t id, const message& incoming)
{
    if (const auto found = subscriptions_.find(id); found != subscriptions_.end()) {
        found->second.owner->shared_from_this()->on_message(incoming);
    }
}

void cluster_connection::request_send(std::weak_ptr<participant> sender)
{
    senders_.push_back(std::move(sender));
    request_update();
}

// Servers that refuse do so quickly, so after the pause a call can afford to wait for a round.
act::error cluster_connection::refuse_call()
{
    const time_point down_until =
        last_round_timed_out_ ? act::detail::outage_memory.after(not_before_) : not_before_;
    if (loop_.now() >= down_until) {
        return {};
    }
    is_first_round_ = true;
    request_update();
    return unreachable_;
}

void cluster_connection::count_listener(bool is_listening) noexcept
{
    is_listening ? ++listeners_ : --listeners_;
    request_update();
}

void cluster_connection::send_queued()
{
    for (const auto& each : std::exchange(senders_, {})) {
        if (const auto sender = each.lock()) {
            active_ ? sender->send_to(active_->codec()) : request_send(each);
        }
    }
}

// Servers

void cluster_connection::request_update() noexcept
{
    if (!update_.is_set()) {
        update_.at_end_of_turn();
    }
}

void cluster_connection::update()
{
    std::erase_if(senders_, [](const auto& each) { return each.expired(); });
    const bool is_needed = listeners_ != 0 || !senders_.empty();
    was_needed_ = was_needed_ || is_needed;
    if (active_) {
        set_in_use(is_needed || next_ || active_->codec().is_flushing());
    }
    // What a lame duck was sent comes first, so messages stay in order.
    if (active_ && !previous_ && !is_catching_up_ && active_->codec().wants_messages() &&
        !senders_.empty()) {
        send_queued();
        request_update(); // It may not be needed now.
    }
    const bool has_server = next_ || (active_ && !active_->codec().is_lame_duck);
    if (has_server || !(is_needed || is_first_round_)) {
        retry_.cancel();
    } else if (loop_.now() < not_before_) {
        retry_.at(not_before_);
    } else {
        connect();
    }
}

void cluster_connection::set_in_use(bool in_use)
{
    const auto server = active_->line(); // It may turn out to have closed.
    if (in_use == !idle_since_) {
        return;
    }
    const auto since =
        std::exchange(idle_since_, in_use ? std::nullopt : std::optional{loop_.now()});
    server->codec().set_in_use(in_use);
    if (since && active_ && loop_.now() - *since >= long_idle) {
        is_catching_up_ = true;
        server->codec().flush([this, &codec = server->codec()](const act::error& error) {
            if (!error && !codec.is_lame_duck) {
                is_catching_up_ = false;
            }
        });
    }
}

void cluster_connection::connect()
{
    servers_.push_back(servers_.front());
    servers_.pop_front();
    times_out_at_ = options().connect_timeout.after(loop_.now());
    if (broker_->epoch.is_inherited()) {
        on_attempt_failed(act::detail::inherited_error("nats::broker"));
    } else if (loop_.is_shut_down()) {
        on_attempt_failed(errc::shut_down);
    } else {
        const act::tls tls = required_tls_ ? std::exchange(required_tls_, {}) : broker_->tls;
        // The participants bound what is queued, and the server what is received.
        const channel_options chosen{.max_message = std::numeric_limits<std::size_t>::max(),
                                     .connect_timeout = options().connect_timeout,
                                     .stall_timeout = options().peer_timeout,
                                     .peer_timeout = options().peer_timeout,
                                     .close_timeout = std::chrono::seconds{1},
                                     .reconnect = false,
                                     .tls = tls ? tls.after_first_line() : tls,
                                     .connector = options().connector};
        next_ = std::make_unique<channel<server_connection>>(loop_, servers_.back(), chosen, *this,
                                                             servers_.back(), bool{tls});
        next_step_.after(options().connect_timeout);
    }
}

// Participants hear of it only when each server has been tried.
void cluster_connection::on_attempt_failed(const act::error& error)
{
    note_error(error);
    request_update();
    round_timed_out_ = round_timed_out_ || loop_.now() >= times_out_at_;
    if (++failures_ < servers_.size()) {
        return;
    }
    failures_ = 0;
    is_first_round_ = is_catching_up_ = false;
    not_before_ = pauses_.next(loop_.random_bits()).after(loop_.now());
    last_round_timed_out_ = std::exchange(round_timed_out_, false);
    if (active_) {
        return;
    }
    unreachable_ = error;
    senders_.clear();
    for (const auto& each : participants()) {
        // After a fork or a shutdown, no server will ever be reached.
        error == errc::disconnected && each->waits_for_server() ? request_send(each)
                                                                : each->fail_queued(error);
    }
}

void cluster_connection::on_ready()
{
    is_first_round_ = round_timed_out_ = false;
    unreachable_ = {};
    failures_ = 0;
    ready_at_ = loop_.now();
    on_info(next_->codec());
    for (const auto& [id, each] : subscriptions_) {
        if (!each.is_withdrawn && !each.is_exclusive) {
            send_subscription(next_->codec(), id);
        }
    }
    active_ && !is_catching_up_ ? next_step_.after(propagation_delay) : switch_server();
}

void cluster_connection::switch_server()
{
    next_step_.cancel();
    detach_and_close(previous_);
    is_catching_up_ = false;
    idle_since_.reset();
    previous_ = std::exchange(active_, std::move(next_));
    set_server(fmt::format("nats://{}", active_->codec().address));
    request_update();
    const auto finish = [this, last = last_subscription_] {
        for (const auto& [id, each] : subscriptions_) {
            if (active_ && id <= last && !each.is_withdrawn && each.is_exclusive) {
                send_subscription(active_->codec(), id);
            }
        }
    };
    if (!previous_) {
        finish();
        return;
    }
    // Requests that the lame duck has already sent here are taken in before its PONG.
    std::string unsubscriptions;
    for (const auto& [id, each] : subscriptions_) {
        unsubscriptions += fmt::format("UNSUB {}\r\n", id);
    }
    previous_->codec().flush(
        [weak = weak_from_this(), finish](const act::error& error) {
            if (const auto self = weak.lock()) {
                finish();
                if (!error) {
                    detach_and_close(self->previous_);
                }
                for (const auto& each : self->participants()) {
                    each->on_moved();
                }
            }
        },
        unsubscriptions);
}

// The others come first, in a random order, so that a node's clients spread over them.
void cluster_connection::on_info(const server_connection& from)
{
    std::vector<endpoint> known = from.cluster_nodes;
    for (const endpoint& given : broker_->servers) {
        if (std::ranges::find(known, given) == known.end()) {
            known.push_back(given);
        }
    }
    std::erase(known, from.address);
    std::ranges::shuffle(known, std::mt19937_64{loop_.random_bits()});
    servers_.assign(known.begin(), known.end());
    servers_.push_back(from.address);
    request_update();
}

void cluster_connection::on_closed(const server_connection& which, const act::error& error)
{
    const auto keep = shared_from_this();
    const auto is = [&which](const server_channel& one) { return one && &one->codec() == &which; };
    if (is(next_)) {
        next_step_.cancel();
        next_.reset();
        if (which.requires_tls) { // The same server is tried again, with the system's authorities.
            required_tls_ = tls::client();
            servers_.push_front(which.address);
            request_update();
        } else {
            on_attempt_failed(error);
        }
        return;
    }
    (is(active_) ? active_ : previous_).reset();
    note_error(error);
    request_update();
    if (!active_) {
        set_server({});
        is_first_round_ = std::exchange(was_needed_, false);
        // A server that accepts and soon closes is backed off from as well.
        if (loop_.now() >= options().last_backoff.after(ready_at_)) {
            pauses_.reset();
        }
        not_before_ = pauses_.next(loop_.random_bits()).after(ready_at_);
    }
    if (!active_ && next_ && next_->codec().is_ready) {
        switch_server();
    }
    for (const auto& each : participants()) {
        each->on_server_lost(error);
    }
}

// This comes before the channels' own shutdown, so that services can still answer their callers.
void cluster_connection::shut_down()
{
    for (const auto& each : participants()) {
        each->on_shutdown();
    }
    send_queued();
    detach_and_close(active_); // It writes what is left before it closes.
    set_server({});
    request_update();
}

void cluster_connection::set_server(std::string url)
{
    if (!broker_->epoch.is_inherited()) {
        const std::scoped_lock held{broker_->mutex};
        std::ranges::find(broker_->loops, loop_, &broker_state::loop_entry::loop)->server =
            std::move(url);
    }
}

void cluster_connection::note_error(const act::error& error)
{
    if (!broker_->epoch.is_inherited()) {
        const std::scoped_lock held{broker_->mutex};
        broker_->last_error = error;
    }
}

} // namespace act::nats::detail

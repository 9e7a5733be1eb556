#pragma once

#include "nats/cluster_connection.hpp"

#include <act/channel/detail/outbox.hpp>
#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/detail/payload.hpp>

namespace act::nats::detail {

/// A client, a service or a topic on a loop's connection. What it publishes waits in its own queue
/// until a server can take it, so that it outlasts the loss of one and can still be withdrawn.
class participant : public std::enable_shared_from_this<participant> {
public:
    participant(const participant&) = delete;
    participant& operator=(const participant&) = delete;
    virtual ~participant();

    // For the connection

    virtual void on_message(const message& /*incoming*/) {}
    /// What was sent may have been lost, and so may messages for this participant.
    virtual void on_server_lost(const act::error& /*error*/) {}
    /// The connection has left a lame duck. An exclusive subscription had a gap.
    virtual void on_moved() {}
    /// No server could be reached, and what was queued is gone.
    virtual void on_unreachable(const act::error& /*error*/) {}
    virtual void on_shutdown() {}
    /// Whether what is queued is to stay although no server could be reached.
    [[nodiscard]] virtual bool waits_for_server() const noexcept { return false; }

    void send_to(server_connection& server);
    void fail_queued(const act::error& error);

protected:
    participant(const broker& through, const initiator& loop);

    [[nodiscard]] cluster_connection& connection() const noexcept { return *connection_; }
    /// While it listens, the connection reads and reconnects, which keeps `io.run()` going.
    void set_listening(bool is_listening) noexcept;

    /// Queues a message with no reply subject. Its `tag` comes back in the two members below.
    void publish(const message& outgoing, std::uint64_t tag = 0);
    /// The same for a value that is serialised in place. After an error nothing is queued.
    [[nodiscard]] act::error publish_value(std::string_view subject, std::string_view headers,
                                           std::uint64_t tag, rpc::detail::payload value,
                                           const channel_options& limits);

    /// The queue has gone to a server. This must run no user's code.
    virtual void on_sent() {}
    /// The last step before a queued message is sent.
    virtual void prepare(message& /*outgoing*/, std::uint64_t /*tag*/) {}
    /// A queued message was over the server's limit. This must run no user's code.
    virtual void on_too_large(const message& /*refused*/, std::uint64_t /*tag*/,
                              act::error /*error*/)
    {
    }

    /// Gives `error` to `call_hook`, that many times, from where the user's hook can do anything.
    void report(const act::error& error, std::size_t times = 1);
    virtual void call_hook(const act::error& /*error*/) {}

    /// Calls `done` once a server has all that is queued, or with the reason why it may not have.
    /// It is not called if this participant is gone.
    void flush(flush_callback done);
    [[nodiscard]] bool has_flush_queued() const noexcept { return flushes_.size() > flushes_sent_; }
    /// Calls `done` once a server has the subscriptions, with its refusal if any. After the loss of
    /// a server it asks the next, up to `retries` times.
    void when_subscribed(flush_callback done, int retries = 2);

    /// Ends the subscriptions and leaves the connection, which may not be used again.
    void release();
    /// The same, but it first keeps this participant until a server has all that it queues,
    /// for no more than `limit`.
    void linger(timeout limit, act::detail::unique_function<void()> on_released = {});

    act::detail::outbox queue;

private:
    /// What comes before the three parts of a message in the queue.
    struct prefix {
        std::uint64_t tag;
        std::size_t subject_size;
        std::size_t headers_size;
        std::size_t data_size = 0;
    };

    [[nodiscard]] std::size_t begin_message(std::string_view subject, std::string_view headers);
    void end_message(std::size_t start, prefix sizes);
    void request_send();
    void end_flushes(std::size_t count, const act::error& error);
    void flush_until_empty();

    std::shared_ptr<cluster_connection> connection_;
    bool is_listening_ = false;
    bool is_sender_ = false;
    byte_buffer sending_;
    /// The oldest are waiting for their PONGs, and the rest to be sent.
    std::deque<flush_callback> flushes_;
    std::size_t flushes_sent_ = 0;
    bool is_unreachable_ = false;

    std::vector<act::error> unreported_;
    alarm reporting_;

    std::shared_ptr<participant> lingering_;
    act::detail::unique_function<void()> on_released_;
    alarm linger_limit_;
    alarm loop_closing_;
};

/// Anyone can publish anything, so each payload is checked by itself. Its depth is one less than a
/// frame's, as on a socket.
class payload_check {
public:
    explicit payload_check(const rpc::options& bounds) noexcept
        : scanner_{{bounds.channel.max_message, bounds.max_items,
                    std::max<std::size_t>(bounds.max_depth, 1) - 1}}
    {
    }

    /// Success if `payload` is exactly one value, within the bounds.
    [[nodiscard]] act::error operator()(std::string_view payload);

private:
    rpc::detail::scanner scanner_;
};

} // namespace act::nats::detail

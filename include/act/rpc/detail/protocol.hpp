#pragma once

#include <act/channel/certificate.hpp>
#include <act/channel/detail/memory_budget.hpp>
#include <act/channel/endpoint.hpp>
#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/payload.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace act::rpc::detail {

class interceptor_chain;
class item_reader;
class item_writer;
class responder;

/// A call or a notification on its way out. It only views its parts.
struct outgoing_request {
    std::string_view method;
    payload arguments;
    /// Null for a notification.
    const result_reader* result = nullptr;
    /// The method does no harm if it runs twice.
    bool is_safe_to_repeat = false;
    /// Null if there is none.
    const rpc::metadata* metadata = nullptr;
    /// The caller's stream, if it has one. The protocol attaches a sink to it, or fails the call.
    item_writer* items = nullptr;
    /// The caller has a `stream_reader`. Not every protocol can tell an item from a result.
    bool reads_items = false;
};

/// The one interface between calls and what carries them: one peer, reached by one protocol.
///
/// `peer` and `responder` use it to send. In the other direction, a protocol hands requests and
/// cancels to its `responder`, and results to a `result_reader`. Framing, ids, flow control and
/// I/O are the protocol's own. It belongs to its loop's thread.
class protocol {
public:
    /// What a protocol knows of its peer, and of the way there.
    struct status {
        bool is_connected;
        /// Deadlines, cancels and kinds of error are known to reach the peer.
        bool peer_is_act;
        /// Any replica may get a call, and nothing tells this side if that one dies.
        bool is_brokered;
        /// Replies that were late, repeated or never asked for.
        std::uint64_t strays;
        /// For a call that has no deadline.
        timeout call_timeout;
    };

    protocol(const protocol&) = delete;
    protocol& operator=(const protocol&) = delete;
    virtual ~protocol() = default;

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    [[nodiscard]] const endpoint& remote() const noexcept { return remote_; }

    [[nodiscard]] virtual std::shared_ptr<protocol> share() = 0;
    [[nodiscard]] virtual status state() const noexcept = 0;
    /// Why the last connection ended or could not be made.
    [[nodiscard]] virtual act::error close_reason() const noexcept = 0;

    /// Empty unless TLS has verified one.
    [[nodiscard]] virtual std::optional<certificate> peer_certificate() const { return {}; }

    /// What the bytes that are held for this peer count against. Null at a client.
    [[nodiscard]] virtual std::shared_ptr<act::detail::memory_budget> budget() const { return {}; }

    // Calling

    /// Queues a request, and ends `caller` exactly once: through its `result`, or with an error.
    virtual void call(any_ticket&& caller, const outgoing_request& request) = 0;
    /// Queues a request that has no reply. An error means that it was not queued.
    [[nodiscard]] virtual act::error notify(const outgoing_request& request) = 0;

    /// What the owner has each call go through before it comes here. Null if there is nothing.
    std::shared_ptr<interceptor_chain> interceptors;

    // Answering. Each id that went to `responder::serve` gets one reply or one error. A protocol
    // that serves no calls overrides none of these.

    [[nodiscard]] virtual responder* serving() noexcept { return nullptr; }

    /// The call `id` will be answered later, by the operation `work`. Returns whether the peer can
    /// cancel it.
    [[nodiscard]] virtual bool defer(std::uint64_t /*id*/, token /*work*/) { return false; }
    /// After an error nothing was sent, and the call is still to be answered. `beside` may be null.
    [[nodiscard]] virtual act::error reply(std::uint64_t /*id*/, payload /*result*/,
                                           const metadata* /*beside*/)
    {
        return errc::unsupported;
    }
    virtual void reply_error(std::uint64_t /*id*/, const act::error& /*error*/,
                             const metadata* /*beside*/)
    {
    }
    /// Sends an item ahead of the reply. If the peer has no room for another, it pauses `work`, and
    /// later calls `responder::resume`.
    [[nodiscard]] virtual act::error send_item(std::uint64_t /*id*/, token /*work*/,
                                               payload /*item*/)
    {
        return explain(errc::unsupported, "the method streams, which this protocol cannot carry");
    }
    /// Feeds `into` with the caller's stream, until the call is answered.
    [[nodiscard]] virtual act::error receive_items(std::uint64_t /*id*/,
                                                   const std::shared_ptr<item_reader>& /*into*/)
    {
        return explain(errc::unsupported, "the method streams, which this protocol cannot carry");
    }

    /// False while the peer leaves too many replies unread. `responder::on_sent` follows.
    [[nodiscard]] virtual bool has_room_for_replies() { return true; }
    /// While it is paused, no more of the peer's messages are handed over. A protocol that cannot
    /// hold its peer back asks `responder::is_full` instead.
    virtual void pause_input(bool /*is_paused*/) noexcept {}

    // The owner's methods

    /// A method is being bound; no name stands for the catch-all. To throw refuses the binding.
    virtual void on_bind(std::optional<std::string_view> /*name*/) {}
    /// The owner has bound a method or a hook, so it may want to hear from an idle peer.
    virtual void on_listening() noexcept {}

    // Ending

    /// Refuses new calls, and closes once the others are answered.
    virtual void drain() = 0;
    /// Ends the calls in flight as `errc::disconnected`, cancels those being served, sends what
    /// else is queued, and closes for good.
    virtual void close(const act::error& reason) = 0;

protected:
    protocol(initiator loop, endpoint remote) : loop_{std::move(loop)}, remote_{std::move(remote)}
    {
    }

private:
    initiator loop_;
    endpoint remote_;
};

/// What the owner of a connection keeps.
struct owned_protocol {
    std::shared_ptr<protocol> peer;
    /// Keeps an idle connection open. It is apart, so that a `peer` does not.
    std::shared_ptr<void> keep_alive = {};
};

} // namespace act::rpc::detail

#pragma once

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

    /// What the bytes that are held for this peer count against. Null at a client.
    [[nodiscard]] virtual std::shared_ptr<act::detail::memory_budget> budget() const { return {}; }

    // Calling

    /// Queues a request, and ends `caller` exactly once: through `result`, or with an error.
    virtual void call(any_ticket&& caller, std::string_view method, payload arguments,
                      const result_reader& result) = 0;
    /// The same for a method that does no harm if it runs twice.
    virtual void call_safe_to_repeat(any_ticket&& caller, std::string_view method,
                                     payload arguments, const result_reader& result)
    {
        call(std::move(caller), method, arguments, result);
    }
    /// Queues a request that has no reply. An error means that it was not queued.
    [[nodiscard]] virtual act::error notify(std::string_view method, payload arguments) = 0;

    // Answering. Each id that went to `responder::serve` gets one reply or one error.

    /// The call `id` will be answered later, by the operation `work`. Returns whether the peer can
    /// cancel it.
    [[nodiscard]] virtual bool defer(std::uint64_t id, token work) = 0;
    /// After an error nothing was sent, and the call is still to be answered.
    [[nodiscard]] virtual act::error reply(std::uint64_t id, payload result) = 0;
    virtual void reply_error(std::uint64_t id, const act::error& error) = 0;
    /// Sends an item ahead of the reply, and pauses `work` for as long as the peer has no room.
    [[nodiscard]] virtual act::error send_item(std::uint64_t id, token work, payload item) = 0;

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

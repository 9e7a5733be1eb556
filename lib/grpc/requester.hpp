#pragma once

#include "grpc/client_connection.hpp"

#include <act/channel/detail/link.hpp>
#include <act/grpc/speaking.hpp>
#include <act/rpc/detail/responder.hpp>

#include <list>

namespace act::grpc::detail {

[[nodiscard]] act::error going_away();

/// The protocol of a gRPC client. A call waits here until a connection can take it, so it can be
/// withdrawn for free, and comes back here if the server hands it back unread.
class requester final : public rpc::detail::protocol,
                        public std::enable_shared_from_this<requester> {
public:
    using settings = options;

    requester(const initiator& loop, const endpoint& remote,
              std::shared_ptr<rpc::detail::method_table> hooks, const rpc::options& chosen,
              options own);
    requester(const requester&) = delete;
    requester& operator=(const requester&) = delete;
    ~requester() override = default;

    /// Starts to connect.
    void dial();

    // The protocol

    [[nodiscard]] std::shared_ptr<protocol> share() override { return shared_from_this(); }
    [[nodiscard]] status state() const noexcept override;
    [[nodiscard]] act::error close_reason() const noexcept override { return close_reason_; }
    [[nodiscard]] std::optional<certificate> peer_certificate() const override;

    void call(any_ticket&& caller, const rpc::detail::outgoing_request& request) override;
    [[nodiscard]] act::error notify(const rpc::detail::outgoing_request& request) override;

    void on_bind(std::optional<std::string_view> name) override;
    void on_listening() noexcept override;
    void drain() override { close(errc::shut_down); }
    void close(const act::error& reason) override;

    // For its connections

    [[nodiscard]] const settings& own() const noexcept { return own_; }
    [[nodiscard]] std::size_t max_message() const noexcept { return limits_.max_message; }
    [[nodiscard]] bool has_waiting() const noexcept { return !waiting_.empty(); }
    [[nodiscard]] client_call& first_waiting() noexcept;
    [[nodiscard]] bool listens() const noexcept { return has_waiting() || responder_.listens(); }
    [[nodiscard]] spare_buffers& spares() noexcept { return spares_; }
    /// For the end of a turn, by when a handler has made the call that follows its own.
    void free_spares_if_idle() noexcept;
    void stop_pinging() noexcept { own_.keepalive = false; }

    /// Acts on what has happened to `call`, which may free it.
    void advance(client_call& call);
    /// The connection of `call` has ended.
    void on_lost(client_call& call);

    void on_connected() { responder_.on_open(); }
    [[nodiscard]] bool is_current(const client_connection& one) const noexcept
    {
        return current_.line && &current_.line->codec() == &one;
    }
    /// The server goes away before it has been sent the calls that wait.
    void turn_away_waiting();
    /// Has new calls go on another connection.
    void retire(const client_connection& leaving);
    void on_disconnected(const client_connection& ended, const act::error& reason,
                         bool was_healthy);

private:
    struct dialled {
        std::shared_ptr<coded_multiplexer<client_connection>> line;
        act::detail::link driver;
    };

    [[nodiscard]] act::error check_call();
    void queue(std::unique_ptr<client_call> made, any_ticket&& caller);
    void wake();

    void read_response(client_call& call);
    [[nodiscard]] bool emit_items(client_call& call);
    void finish(client_call& call);
    [[nodiscard]] bool move_if_unread(client_call& call);
    /// Has `call` wait for a connection again, unless that has happened too often.
    void move_on(client_call& call);
    void fail(client_call& call, const act::error& error);
    /// For a call whose ticket has gone. It is freed now, or once nghttp2 lets go of it.
    void abandon(client_call& call);
    void release(client_call& call) noexcept;

    channel_options limits_;
    settings own_;

    /// Empty once it has been told to go away, until a call needs another.
    dialled current_;
    std::list<dialled> retiring_;

    act::detail::list<stream, owner_tag> waiting_;
    /// Their responses have come whole, and have items that their callers have yet to take.
    act::detail::list<stream, owner_tag> finishing_;
    std::size_t calls_ = 0;
    std::size_t queued_ = 0;

    bool is_closed_ = false;
    act::error close_reason_;
    byte_buffer inflated_;
    spare_buffers spares_;
    rpc::detail::responder responder_;
    alarm shutdown_;
};

} // namespace act::grpc::detail

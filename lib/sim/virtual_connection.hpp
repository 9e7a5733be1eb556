#pragma once

#include "sim/network_state.hpp"

#include <deque>
#include <memory>
#include <optional>
#include <string>

namespace act::sim::detail {

/// One connection, which behaves as Linux's TCP does where a channel can tell. Its transports own
/// it, and so does each segment that is about to arrive.
class virtual_connection : public act::detail::list_node<virtual_connection>,
                           public std::enable_shared_from_this<virtual_connection> {
public:
    /// Starts a connection, and gives the caller's end.
    [[nodiscard]] static std::unique_ptr<transport> dial(const std::shared_ptr<network_state>& net,
                                                         const std::string& host,
                                                         const endpoint& remote);

    virtual_connection(std::shared_ptr<network_state> net, endpoint caller, endpoint called);
    virtual_connection(const virtual_connection&) = delete;
    virtual_connection& operator=(const virtual_connection&) = delete;

    [[nodiscard]] const network_state::host_pair& hosts() const noexcept { return hosts_; }

    /// Lets what a partition held up go on.
    void resume();
    void reset();
    void crash(const std::string& host);

private:
    class socket;

    enum class signal : std::uint8_t { connect, accept, data, end, reset };

    struct segment {
        time_point arrival;
        signal kind;
        std::size_t size;
    };

    template <class Buffer>
    struct request {
        Buffer buffer;
        transport::handler done;
    };

    struct side {
        [[nodiscard]] std::size_t buffered() const noexcept { return input.size() - consumed; }
        [[nodiscard]] std::size_t readable() const noexcept { return arrived - consumed; }

        endpoint address;
        /// What the peer wrote: read up to `consumed`, here up to `arrived`, and then on its way.
        std::string input;
        std::size_t consumed = 0;
        std::size_t arrived = 0;
        std::deque<segment> incoming;
        std::optional<timeline::place> next_arrival;

        std::optional<transport::handler> handshake;
        std::optional<request<asio::mutable_buffer>> read;
        std::optional<request<asio::const_buffer>> write;

        act::error error;
        bool connected = false;
        bool input_ended = false;
        bool closed = false;
        bool has_sent_reset = false;
    };

    [[nodiscard]] side& peer_of(const side& one) noexcept
    {
        return &one == &caller_ ? called_ : caller_;
    }

    [[nodiscard]] clock::duration next_delay();
    void send(side& to, signal kind, timeout delay, std::size_t size = 0);
    void send_reset(side& from, timeout delay);
    void refuse(side& from);
    void await_arrival(side& at);
    void take_arrivals(side& at);
    void take(side& at, const segment& arrived);
    void accept();

    /// Each ends the pending request of its kind, if it can be ended now.
    void serve_handshake(side& at);
    void serve_read(side& at);
    void serve_write(side& at);
    void serve(side& at);

    void close(side& at);
    void shut(side& at, act::error reason);

    std::shared_ptr<network_state> net_;
    network_state::host_pair hosts_;
    side caller_;
    side called_;
};

} // namespace act::sim::detail

#pragma once

#include "nats/wire.hpp"

#include <act/channel/endpoint.hpp>
#include <act/channel/multiplexer.hpp>
#include <act/nats/options.hpp>

#include <deque>
#include <vector>

namespace act::nats::detail {

class cluster_connection;

/// Called once: with success if the server has dealt with all that was sent before.
using flush_callback = act::detail::unique_function<void(const act::error&)>;

/// The protocol on one connection to one server, as a channel's codec: the login, pings and errors.
class server_connection : public codec {
public:
    /// Replies are matched above this, by their subjects.
    static constexpr id_policy ids = id_policy::in_order();

    server_connection(cluster_connection& cluster, endpoint server, bool has_tls)
        : owner{&cluster}, address{std::move(server)}, has_tls_{has_tls}
    {
    }

    void send(std::string_view text);
    /// `outgoing` must be within `max_payload`.
    void publish(const message& outgoing);
    /// False while earlier messages wait for the socket.
    [[nodiscard]] bool wants_messages() const noexcept { return !is_writing_; }
    /// Sends `commands`, and then a PING whose PONG calls `done`.
    void flush(flush_callback done, std::string_view commands = {});
    [[nodiscard]] bool is_flushing() const noexcept { return !flushes_.empty(); }
    /// The server's complaint about a subscription, if it has made one since the last call.
    [[nodiscard]] act::error take_refusal() { return std::exchange(refusal_, {}); }
    /// While it is not in use it does not read, so that `io.run()` can return.
    void set_in_use(bool in_use);

    [[nodiscard]] frame scan(std::string_view input) { return parse(input, found_); }
    void on_message(std::string_view frame);
    void on_written();
    void on_close(const act::error& reason);
    [[nodiscard]] bool listens() const noexcept { return is_in_use_; }
    [[nodiscard]] bool is_serving() const noexcept { return is_in_use_; }
    bool probe();

    /// Null once that has let go of this connection.
    cluster_connection* owner;
    endpoint address;
    /// What the server has said, and whether it has accepted the login.
    std::size_t max_payload = 0;
    std::vector<endpoint> cluster_nodes;
    bool requires_tls = false;
    bool is_lame_duck = false;
    bool is_ready = false;

private:
    void take_info(std::string_view json);

    server_operation found_;
    /// One for each PING that has had no PONG.
    std::deque<flush_callback> flushes_;
    act::error refusal_;
    /// What the server said last, if that was an error: most likely why it then closes.
    act::error server_error_;
    bool has_tls_;
    bool has_sent_login_ = false;
    bool is_in_use_ = true;
    bool is_writing_ = false;
};

} // namespace act::nats::detail

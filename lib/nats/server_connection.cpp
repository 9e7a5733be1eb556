#include "nats/server_connection.hpp"

#include "nats/cluster_connection.hpp"
#include "nats/login.hpp"

#include <nlohmann/json.hpp>

namespace act::nats::detail {

// A send fails only once the connection has closed, and `on_close` reports that.

void server_connection::send(std::string_view text)
{
    const auto keep = line().shared_from_this(); // An idle connection may turn out to have closed.
    line().send_control([text](byte_buffer& out) { out.append(text); });
}

void server_connection::publish(const message& outgoing)
{
    is_writing_ = true;
    line().send_control([&](byte_buffer& out) { write_message(out, outgoing); });
}

void server_connection::flush(flush_callback done, std::string_view commands)
{
    flushes_.push_back(std::move(done));
    send(fmt::format("{}PING\r\n", commands));
}

bool server_connection::probe()
{
    if (is_ready) {
        flush({});
    }
    return is_ready;
}

void server_connection::set_in_use(bool in_use)
{
    line().check_connection(); // The server may have gone while nothing was reading.
    is_in_use_ = in_use;
    line().request_flush();
}

void server_connection::on_written()
{
    if (!line().has_output() && std::exchange(is_writing_, false) && owner != nullptr) {
        owner->request_update();
    }
}

void server_connection::on_message(std::string_view /*frame*/)
{
    if (owner == nullptr) {
        return;
    }
    if (found_.delivered) [[likely]] {
        owner->deliver(found_.subscription, *found_.delivered);
        return;
    }
    const auto keep = owner->shared_from_this();
    server_error_ = {};
    if (found_.verb == "INFO") {
        take_info(found_.text);
    } else if (found_.verb == "PING") {
        static_cast<void>(line().send_reply([](byte_buffer& out) { out.append("PONG\r\n"); }));
    } else if (found_.verb == "PONG" && !flushes_.empty()) {
        const flush_callback done = std::move(flushes_.front());
        flushes_.pop_front();
        owner->request_update();
        if (done) {
            done({});
        }
    } else if (found_.verb == "-ERR") {
        server_error_ = explain(errc::failed, "the server said " + header_text(found_.text));
        if (found_.text.find("Violation for Subscription") != std::string_view::npos ||
            found_.text.find("aximum subscriptions") != std::string_view::npos) {
            refusal_ = server_error_;
        }
        owner->note_error(server_error_);
    } else if (found_.verb != "PONG" && found_.verb != "+OK") {
        throw explain(errc::malformed, "the peer does not speak NATS");
    }
}

void server_connection::take_info(std::string_view json)
{
    const auto info = nlohmann::json::parse(json);
    max_payload = info.value("max_payload", max_payload);
    is_lame_duck = is_lame_duck || info.value("ldm", false);
    cluster_nodes.clear();
    for (const std::string& node : info.value("connect_urls", std::vector<std::string>{})) {
        try {
            cluster_nodes.push_back(server_at(node));
        } catch (const std::invalid_argument& bad) { // The others, and this one, are still of use.
            owner->note_error(explain(errc::malformed, bad.what()));
        }
    }
    if (std::exchange(has_sent_login_, true)) {
        owner->on_info(*this);
        return;
    }
    requires_tls = !has_tls_ && info.value("tls_required", false);
    if (requires_tls) {
        throw explain(errc::unsupported, "the server requires TLS");
    }
    send(fmt::format("CONNECT {}\r\n", login_for(owner->options(), info.value("nonce", ""))));
    // An account's own limit on payloads comes in an INFO that follows the first PONG.
    flush({});
    flush([this](const act::error& error) {
        if (!error) {
            is_ready = true;
            owner->on_ready();
        }
    });
}

void server_connection::on_close(const act::error& reason)
{
    const std::string cause = (server_error_ ? server_error_ : reason).message();
    const act::error error =
        explain(errc::disconnected,
                cause.starts_with("cannot connect")
                    ? cause
                    : fmt::format("{} nats://{}: {}", is_ready ? "lost" : "cannot connect to",
                                  address, cause));
    if (cluster_connection* const told = std::exchange(owner, nullptr)) {
        told->on_closed(*this, error);
    }
    for (const flush_callback& done : std::exchange(flushes_, {})) {
        if (done) {
            done(error);
        }
    }
}

} // namespace act::nats::detail

#include "grpc/client_connection.hpp"

#include "grpc/requester.hpp"

#include <limits>

namespace act::grpc::detail {

client_connection::client_connection(requester& owner)
    : http2_connection{owner.loop(), owner.max_message()},
      owner_{&owner},
      settings_due_{owner.loop(), [this] {
                        line().drop_soon(
                            act::explain(errc::timed_out, "the server does not answer in HTTP/2"));
                    }}
{
}

// The dialer connects once there is something to send, and the preface is that.
void client_connection::wake()
{
    if (session() == nullptr) {
        begin(std::nullopt);
    }
    line().request_flush();
}

// A listener that is closing may accept and then reset. So the connection counts as made only once
// the server's settings have come, and until then its calls are known not to have been sent.
void client_connection::on_open()
{
    wake();
    settings_due_.after(line().options().connect_timeout);
}

spare_buffers& client_connection::spares() noexcept
{
    return owner_->spares();
}

// Sending

void client_connection::before_output()
{
    if (!is_ready_ || is_retiring_) {
        return;
    }
    owner_->free_spares_if_idle();
    const std::size_t most =
        nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    while (call_count_ < most && owner_->has_waiting()) {
        if (!submit(owner_->first_waiting())) { // The ids of streams are used up.
            is_retiring_ = true;
            on_advanced();
            return;
        }
    }
}

bool client_connection::submit(client_call& call)
{
    const requester::settings& own = owner_->own();
    const timeout left = call.caller.time_left();
    // The calls of one batch mostly have the same time.
    if (std::exchange(last_time_, left.duration()) != left.duration()) {
        last_time_text_ = left.is_finite() ? timeout_text(left.duration()) : std::string{};
    }
    headers_.clear();
    headers_.add_literal(":method", "POST");
    headers_.add_literal(":scheme", line().options().tls ? "https" : "http");
    headers_.add_view(":path", call.path);
    headers_.add_view(":authority", own.authority);
    if (!last_time_text_.empty()) {
        headers_.add_view("grpc-timeout", last_time_text_);
    }
    headers_.add_literal("te", "trailers");
    headers_.add_literal("content-type", grpc_content_type);
    headers_.add_literal("grpc-accept-encoding", "gzip");
    if (own.gzip) {
        headers_.add_literal("grpc-encoding", "gzip");
    }
    headers_.add(&call.sent_metadata);

    const nghttp2_data_provider messages = output_of(call);
    const std::int32_t id =
        nghttp2_submit_request(session(), nullptr, headers_.data(), headers_.size(), &messages,
                               static_cast<stream*>(&call));
    if (id == NGHTTP2_ERR_STREAM_ID_NOT_AVAILABLE) {
        return false;
    }
    if (id < 0) {
        throw std::bad_alloc{};
    }
    call.id = id;
    call.connection = this;
    calls_.push_back(call);
    ++call_count_;
    call.offer_room();
    return true;
}

// Receiving

bool client_connection::on_header(stream& of, std::string_view name, std::string_view value)
{
    auto& call = static_cast<client_call&>(of);
    if (name == ":status") {
        call.http_status = value == "200" ? 200 : read_decimal(value).value_or(0);
    } else if (name == "content-type") {
        call.is_grpc = is_grpc_content_type(value);
    } else {
        return call.status.take(name, value) || call.ignores_input ||
               (call.result->reply_metadata == nullptr && name != "grpc-encoding");
    }
    return true;
}

void client_connection::advance(stream& changed)
{
    owner_->advance(static_cast<client_call&>(changed));
}

void client_connection::forget(client_call& closed) noexcept
{
    closed.connection = nullptr;
    static_cast<act::detail::list_node<owner_tag>&>(closed).unlink();
    static_cast<act::detail::list_node<changed_tag>&>(closed).unlink();
    --call_count_;
    line().request_flush();
}

// Ending

void client_connection::on_goaway(std::uint32_t http2_code)
{
    is_retiring_ = true;
    if (http2_code == NGHTTP2_ENHANCE_YOUR_CALM) {
        owner_->stop_pinging();
    }
}

void client_connection::on_advanced()
{
    if (owner_ == nullptr || line().is_dropping() || (!is_retiring_ && (is_ready_ || !has_heard_)))
        [[likely]] {
        return;
    }
    const auto keep = owner_->share();
    settings_due_.cancel();
    if (!is_retiring_) {
        is_ready_ = true;
        owner_->on_connected();
        return;
    }
    // With no call left to finish, this dialer can go on, and its pauses keep a server that sends
    // every client away from being asked in a hot loop.
    if (!has_calls() && owner_->is_current(*this)) {
        is_retiring_ = is_ready_ = false;
        owner_->turn_away_waiting();
        line().drop_soon(going_away());
        return;
    }
    owner_->retire(*this);
    if (!has_calls()) {
        close(errc::disconnected);
    }
}

void client_connection::on_broken(const act::error& reason)
{
    has_heard_ = is_ready_ = false;
    line().is_open() ? line().drop_soon(reason) : on_close(reason);
}

void client_connection::close(const act::error& reason)
{
    const auto keep = line().shared_from_this();
    if (session() != nullptr && line().is_open()) {
        nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE, 0, NGHTTP2_NO_ERROR, nullptr, 0);
        write_output(std::numeric_limits<std::size_t>::max());
    } else {
        line().drop_output(); // A preface alone is not worth a connection.
    }
    line().close(reason);
    if (owner_ != nullptr) { // The line had no connection to report on.
        on_close(reason);
    }
}

void client_connection::on_close(const act::error& reason)
{
    if (owner_ == nullptr) {
        return;
    }
    const auto keep = line().shared_from_this();
    const std::shared_ptr<rpc::detail::protocol> keep_owner = owner_->share();
    requester& owner = *owner_;
    end();
    is_ready_ = false;
    settings_due_.cancel();
    while (has_calls()) {
        auto& lost = static_cast<client_call&>(calls_.front());
        forget(lost);
        owner.on_lost(lost);
    }
    if (line().is_closed()) {
        owner_ = nullptr;
    } else if (is_retiring_) { // It must not dial again.
        owner.retire(*this);
        close(reason);
        return;
    }
    owner.on_disconnected(*this, reason, std::exchange(has_heard_, false));
}

bool client_connection::listens() const noexcept
{
    return has_calls() || settings_due_.is_set() ||
           (owner_ != nullptr && !is_retiring_ && owner_->listens());
}

bool client_connection::probe()
{
    const bool pings = session() != nullptr && owner_->own().keepalive;
    if (pings) {
        ping();
    }
    return pings;
}

} // namespace act::grpc::detail

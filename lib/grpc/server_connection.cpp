#include "grpc/server_connection.hpp"

#include "grpc/trailers.hpp"
#include "rpc/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace act::grpc::detail {
namespace {

using rpc::detail::payload;

/// Of a call here and in nghttp2, apart from its headers and messages.
constexpr std::size_t call_overhead = 768;
constexpr std::chrono::milliseconds progress_period{500};
/// A client closes once it has read a GOAWAY and its last responses. If the server closed first, a
/// write of the client's could fail before that, and gRPC would then fail every call.
constexpr std::chrono::seconds time_to_hang_up{1};
constexpr std::array<std::uint8_t, 8> drain_ping{'d', 'r', 'a', 'i', 'n'};

constexpr std::string_view answer_to_http_1 =
    "HTTP/1.1 505 HTTP Version Not Supported\r\nContent-Type: text/plain\r\nConnection: "
    "close\r\n\r\n"
    "This is a gRPC server, which needs HTTP/2 from the first byte.\n";

act::error held_needed_memory()
{
    return {errc::overloaded, "the peer stalled while it held memory that was needed"};
}

} // namespace

struct server_connection::served : stream {
    std::string path;
    timeout time;
    time_point arrived;
    time_point last_input;
    bool is_post = false;
    bool is_grpc = false;
    bool accepts_gzip = false;

    /// Null until its headers have been looked at, and for an unknown method.
    const rpc::detail::method* target = nullptr;
    bool is_started = false;
    bool has_sent_headers = false;
    bool sends_gzip = false;
    bool has_sent_items = false;
    std::shared_ptr<rpc::detail::item_reader> reader;
    /// Its operation, while that waits for room.
    token paused;

    /// For the trailers. No outcome means success.
    std::optional<act::error> outcome;
    rpc::metadata beside;

    std::size_t counted_input = 0;
    std::size_t counted_output = 0;
    std::size_t counted_reply = 0;

    [[nodiscard]] std::string_view method() const noexcept
    {
        return std::string_view{path}.substr(path.starts_with('/') ? 1 : 0);
    }
};

server_connection::server_connection(const initiator& loop, const endpoint& remote,
                                     std::shared_ptr<rpc::detail::method_table> methods,
                                     const rpc::options& chosen, const options& own)
    : http2_connection{loop, chosen.channel.max_message},
      protocol{loop, remote},
      own_{own},
      max_unread_replies_{chosen.channel.max_unread_replies},
      methods_{methods},
      input_bytes_{methods->budget},
      output_bytes_{methods->budget},
      spare_bytes_{methods->budget},
      progress_check_{loop, [this] { check_progress(); }},
      last_stream_due_{loop, [this] { name_last_stream(); }},
      close_due_{loop, [this] { close(errc::shut_down); }},
      responder_{*this, std::move(methods), chosen}
{
}

server_connection::~server_connection()
{
    end();
    on_advanced();
}

std::shared_ptr<rpc::detail::protocol> server_connection::share()
{
    return {line().shared_from_this(), this};
}

rpc::detail::protocol::status server_connection::state() const noexcept
{
    return {.is_connected = line().is_open(),
            .peer_is_act = false,
            .is_brokered = false,
            .strays = 0,
            .call_timeout = {}};
}

std::optional<certificate> server_connection::peer_certificate() const
{
    return line().peer_certificate();
}

std::shared_ptr<act::detail::memory_budget> server_connection::budget() const
{
    return input_bytes_.budget();
}

void server_connection::call(any_ticket&& caller, const rpc::detail::outgoing_request& request)
{
    std::move(caller).fail(notify(request));
}

act::error server_connection::notify(const rpc::detail::outgoing_request& /*request*/)
{
    return act::explain(errc::unsupported, "a gRPC client cannot be called back: use a stream");
}

// Requests

void server_connection::on_batch(std::string_view /*input*/) noexcept
{
    const multiplexer::read_timing& read = line().last_read();
    batch_arrived_ = read.arrived;
    responder_.on_input({read.arrived, read.follows_pause && read.has_more});
}

// The session begins with the client's first bytes, so that another protocol can be told so.
void server_connection::on_message(std::string_view bytes)
{
    if (session() == nullptr) [[unlikely]] {
        constexpr std::string_view preface = NGHTTP2_CLIENT_MAGIC;
        if (!preface.starts_with(bytes.substr(0, preface.size()))) {
            line().send_control([](byte_buffer& out) { out.append(answer_to_http_1); });
            close(act::explain(errc::malformed, "the peer does not speak HTTP/2"));
            return;
        }
        begin(own_.max_streams);
    }
    http2_connection::on_message(bytes);
}

stream* server_connection::on_request(std::int32_t id)
{
    auto made = std::make_unique<served>();
    made->id = id;
    made->arrived = made->last_input = batch_arrived_;
    ++call_count_;
    nghttp2_session_set_stream_user_data(session(), id, static_cast<stream*>(made.get()));
    calls_.push_back(*made);
    return made.release();
}

bool server_connection::on_header(stream& of, std::string_view name, std::string_view value)
{
    auto& call = static_cast<served&>(of);
    if (name == ":path") {
        call.path = value;
    } else if (name == ":method") {
        call.is_post = value == "POST";
    } else if (name == "content-type") {
        call.is_grpc = is_grpc_content_type(value);
    } else if (name == "grpc-accept-encoding") {
        call.accepts_gzip = call.accepts_gzip || value.find("gzip") != std::string_view::npos;
    } else if (name != "grpc-timeout") {
        return name.starts_with(':') || name == "te";
    } else if (const std::optional<timeout> time = read_timeout(value)) {
        call.time = *time;
    } else {
        call.fault = act::error{errc::malformed, "the call's grpc-timeout is not valid"};
    }
    return true;
}

// A share of the budget bounds what all of a peer's half-sent messages hold together.
void server_connection::on_data(stream& of, std::size_t size)
{
    auto& call = static_cast<served&>(of);
    call.last_input = batch_arrived_;
    if (call.input.size() + size <= act::detail::memory_budget::always_allowed &&
        !budget()->is_exceeded()) [[likely]] {
        return;
    }
    recount(call);
    if (!input_bytes_.has_room(size)) {
        call.fault = call.is_started ? act::error{errc::resource_exhausted,
                                                  "the server has no room for this caller's items"}
                                     : rpc::detail::overload_refusal();
    }
}

void server_connection::advance(stream& changed)
{
    auto& call = static_cast<served&>(changed);
    if (call.closed_with) {
        const auto id = static_cast<std::uint64_t>(call.id);
        const bool is_given_up = call.is_started && !call.has_output_ended;
        release(call);
        if (is_given_up) {
            responder_.cancel(id);
        }
        return;
    }
    if (call.has_headers && !call.has_output_ended) {
        try {
            if (call.fault) {
                reject(call, *call.fault);
            } else if (!call.is_started) {
                take_request(call);
            } else if (call.reader) {
                feed_reader(call);
            }
        } catch (const system_error& fault) {
            reject(call, fault);
        }
    }
    if (session() == nullptr) { // A method has closed the connection.
        return;
    }
    call.output.trim(spares_);
    recount(call);
    if (call.paused &&
        call.output.unsent().size() <= (output_bytes_.has_room() ? stream::max_unsent / 2 : 0)) {
        responder_.resume(std::exchange(call.paused, {}));
    }
}

void server_connection::take_request(served& call)
{
    if (last_stream_ && call.id > *last_stream_) {
        answer(call, rpc::detail::draining_refusal(), nullptr);
        return;
    }
    if (!call.is_post || !call.is_grpc) [[unlikely]] {
        headers_.clear();
        headers_.add_literal(":status", call.is_post ? "415" : "405");
        submit_alone(call);
        return;
    }
    if (!call.has_input_ended && !input_bytes_.has_room()) [[unlikely]] {
        reject(call, rpc::detail::overload_refusal());
        return;
    }
    call.target = methods_->find(call.method());
    if (call.target == nullptr || call.target->reads_stream) {
        start(call, rpc::value_view::trust("\x90"));
        return;
    }
    const std::size_t size = call.input.first_size();
    if (size - prefix_size > max_message()) [[unlikely]] {
        throw system_error{message_too_large(max_message())};
    }
    if (call.input.size() > size || (call.has_input_ended && call.input.size() == 0)) [[unlikely]] {
        throw act::explain(errc::unsupported, "the method takes exactly one message");
    }
    if (!call.has_input_ended) {
        consume(call);
    } else if (call.input.size() < size) [[unlikely]] {
        throw act::explain(errc::malformed, "the call ended in the middle of a message");
    } else {
        start(call, call.input.take(true, call.is_gzip, max_message(), inflated_));
        call.input.clear(spares_);
    }
}

void server_connection::start(served& call, rpc::value_view params)
{
    rpc::request request;
    request.method = call.method();
    request.params = params;
    request.id = static_cast<std::uint64_t>(call.id);
    if (call.time.is_set()) {
        request.time_left = call.time.is_finite()
                                ? timeout{call.time.duration() - (batch_arrived_ - call.arrived)}
                                : call.time;
    } else if (call.target != nullptr && call.target->has_stream) {
        request.time_left = timeout::never();
    } else {
        request.time_left = line().options().call_timeout;
        request.has_default_time = true;
    }
    call.is_started = true;
    std::optional<rpc::metadata> received = std::move(call.metadata).finish();
    call.header_bytes = call.path.size();
    if (!received) [[unlikely]] {
        responder_.refuse(request, rpc::detail::metadata_over_limit());
    } else if (request.method.starts_with(rpc::detail::reserved_prefix)) [[unlikely]] {
        responder_.refuse_unknown(request);
    } else if (responder_.is_full()) [[unlikely]] {
        responder_.refuse(request, errc::overloaded);
    } else {
        request.metadata = std::move(*received);
        responder_.serve(request);
    }
}

act::error server_connection::receive_items(std::uint64_t id,
                                            const std::shared_ptr<rpc::detail::item_reader>& into)
{
    served* const call = unanswered(id);
    if (call == nullptr) {
        into->abort(errc::cancelled);
        return {};
    }
    call->reader = into;
    into->on_demand = [this, call] {
        if (call->reader->held() <= stream::max_unread / 2) {
            mark_changed(*call);
            line().request_flush();
        }
    };
    return {};
}

void server_connection::feed_reader(served& call)
{
    while (call.reader->held() < stream::max_unread) {
        if (call.input.first_size() - prefix_size > max_message()) {
            throw system_error{message_too_large(max_message())};
        }
        if (call.input.has_message()) {
            call.reader->push(call.input.take(false, call.is_gzip, max_message(), inflated_));
            if (call.is_gzip && call.reader->held() > stream::max_unread) {
                on_data(call, stream::max_unread); // It may have grown a thousandfold.
                if (call.fault) {
                    throw system_error{*call.fault};
                }
            }
            continue;
        }
        if (call.has_input_ended && call.input.size() != 0) {
            throw act::explain(errc::malformed, "the call ended in the middle of a message");
        }
        if (call.has_input_ended) {
            call.reader->end({});
        }
        call.input.trim(spares_);
        consume(call);
        return;
    }
}

void server_connection::reject(served& call, const act::error& error)
{
    if (error == errc::overloaded) {
        loop().count_shed();
    }
    answer(call, error, nullptr);
    call.input.clear(spares_);
    if (call.is_started) {
        responder_.cancel(static_cast<std::uint64_t>(call.id));
    }
}

// Responses

server_connection::served* server_connection::unanswered(std::uint64_t id) const noexcept
{
    stream* const found = find(static_cast<std::int32_t>(id));
    return found != nullptr && !found->has_output_ended ? static_cast<served*>(found) : nullptr;
}

act::error server_connection::add_message(served& call, payload content, bool is_last)
{
    using added = outgoing_messages::added;
    const std::size_t before = call.output.unsent().size();
    try {
        const added outcome = call.output.add(
            content, false,
            {max_message(), call.has_sent_headers ? call.sends_gzip : call.accepts_gzip, own_.gzip},
            spares_);
        if (outcome == added::nothing &&
            !(is_last &&
              (call.has_sent_headers || (call.target != nullptr && call.target->has_stream)))) {
            return act::explain(errc::unsupported,
                                "a gRPC method must answer with a protobuf message");
        }
        const std::size_t size = call.output.unsent().size() - before;
        if (before == 0 && size > act::detail::memory_budget::always_allowed &&
            budget()->is_overrun()) [[unlikely]] {
            call.output.clear(spares_);
            return errc::overloaded;
        }
        if (!call.has_sent_headers) {
            submit_headers(call, outcome == added::compressed || (!is_last && call.accepts_gzip),
                           nullptr);
        }
        if (is_last) {
            responder_.on_reply_size(size);
        }
        recount(call);
        return loop().success();
    } catch (...) {
        return to_error(std::current_exception());
    }
}

act::error server_connection::reply(std::uint64_t id, payload result, const rpc::metadata* beside)
{
    served* const call = unanswered(id);
    act::error error = call != nullptr ? add_message(*call, result, true) : act::error{};
    if (call != nullptr && !error) [[likely]] {
        answer(*call, error, beside);
    }
    return error;
}

void server_connection::reply_error(std::uint64_t id, const act::error& error,
                                    const rpc::metadata* beside)
{
    if (served* const call = unanswered(id)) {
        answer(*call, error, beside);
    }
}

act::error server_connection::send_item(std::uint64_t id, token work, payload item)
{
    served* const call = unanswered(id);
    if (call == nullptr) {
        return errc::cancelled;
    }
    const std::size_t before = call->output.unsent().size();
    call->has_sent_items = true;
    act::error error = add_message(*call, item, false);
    if (!error) [[likely]] {
        resume(*call);
        const std::size_t unsent = call->output.unsent().size();
        if (unsent >= stream::max_unsent || !output_bytes_.has_room()) {
            loop().pause(call->paused = work);
            responder_.on_stream_paused(unsent - before);
        }
    }
    return error;
}

bool server_connection::send_headers(std::uint64_t id, const rpc::metadata& initial)
{
    served* const call = unanswered(id);
    if (call == nullptr || call->has_sent_headers) {
        return false;
    }
    submit_headers(*call, call->accepts_gzip, &initial);
    line().request_flush();
    return true;
}

void server_connection::submit_headers(served& call, bool is_gzip, const rpc::metadata* initial)
{
    headers_.clear();
    headers_.add_literal(":status", "200");
    headers_.add_literal("content-type", grpc_content_type);
    if (is_gzip) {
        headers_.add_literal("grpc-encoding", "gzip");
    }
    headers_.add(initial);
    const nghttp2_data_provider messages = output_of(call);
    if (nghttp2_submit_response(session(), call.id, headers_.data(), headers_.size(), &messages) !=
        0) {
        throw std::bad_alloc{};
    }
    call.has_sent_headers = true;
    call.sends_gzip = is_gzip;
}

void server_connection::submit_alone(served& call)
{
    call.has_output_ended = call.ignores_input = true;
    if (nghttp2_submit_response(session(), call.id, headers_.data(), headers_.size(), nullptr) !=
        0) {
        reset(call, NGHTTP2_INTERNAL_ERROR);
    }
    line().request_flush();
}

void server_connection::answer(served& call, const act::error& outcome, const rpc::metadata* beside)
{
    call.has_output_ended = call.ignores_input = true;
    if (call.reader) {
        call.reader->abort(outcome ? outcome : rpc::detail::call_has_ended());
    }
    if (call.has_sent_headers) [[likely]] {
        if (outcome) [[unlikely]] {
            call.outcome = outcome;
        }
        if (beside != nullptr) [[unlikely]] {
            call.beside = *beside;
        }
        resume(call);
    } else if (rpc::detail::is_draining_refusal(outcome)) { // Any client then sends it elsewhere.
        reset(call, NGHTTP2_REFUSED_STREAM);
    } else {
        headers_.clear();
        headers_.add_literal(":status", "200");
        headers_.add_literal("content-type", grpc_content_type);
        headers_.add_literal("grpc-accept-encoding", "identity,gzip");
        add_status(headers_, outcome, room_for_details(beside));
        headers_.add(beside);
        submit_alone(call);
        // nghttp2 holds them for as long as the peer does not read.
        call.header_bytes += outcome.message().size() + (beside != nullptr ? beside->bytes() : 0);
        recount(call);
    }
}

// A client fails a call whose trailers are over its limit, and the real error is then lost.
std::size_t server_connection::room_for_details(const rpc::metadata* beside) const noexcept
{
    constexpr std::size_t other_trailers = 512;
    const std::size_t limit =
        nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE);
    return limit - std::min(limit, other_trailers + (beside != nullptr ? 2 * beside->bytes() : 0));
}

bool server_connection::on_output_sent(stream& of)
{
    const auto& call = static_cast<served&>(of);
    headers_.clear();
    add_status(headers_, call.outcome ? *call.outcome : act::error{loop().success()},
               call.outcome ? room_for_details(&call.beside) : 0);
    headers_.add(&call.beside);
    if (nghttp2_submit_trailer(session(), call.id, headers_.data(), headers_.size()) != 0) {
        throw std::bad_alloc{};
    }
    return true;
}

// Memory

bool server_connection::has_room_for_replies()
{
    const bool has_room = !line().is_congested() && unread_replies_ <= max_unread_replies_ &&
                          output_bytes_.has_room();
    lacked_room_ = lacked_room_ || !has_room;
    return has_room;
}

void server_connection::recount(served& call) noexcept
{
    const std::size_t input = call_overhead + call.header_bytes + call.input.capacity() +
                              (call.reader ? call.reader->held() : 0);
    // A stream that has sent all keeps a small buffer, which must not hold other calls back.
    const std::size_t output = call.output.unsent().empty() ? 0 : call.output.capacity();
    const std::size_t idle = call.output.capacity() - output;
    // The differences may be negative, and wrap to the right sums.
    input_bytes_.add(input + idle - std::exchange(call.counted_input, input + idle));
    output_bytes_.add(output - std::exchange(call.counted_output, output));
    const std::size_t reply = call.has_sent_items ? 0 : output;
    unread_replies_ += reply - std::exchange(call.counted_reply, reply);
}

void server_connection::release(served& call) noexcept
{
    const std::unique_ptr<served> owned{&call};
    if (call.reader) {
        call.reader->abort(errc::cancelled);
    }
    call.input.clear(spares_);
    call.output.clear(spares_);
    input_bytes_.remove(call.counted_input);
    output_bytes_.remove(call.counted_output);
    unread_replies_ -= call.counted_reply;
    --call_count_;
}

void server_connection::on_advanced()
{
    if (session() == nullptr) {
        while (!calls_.empty()) {
            release(static_cast<served&>(calls_.front()));
        }
        spares_.clear();
        spare_bytes_.resize(0);
        return;
    }
    if (spares_.bytes() != 0 && budget()->is_tight()) {
        spares_.clear();
    }
    spare_bytes_.resize(spares_.bytes());
    if (std::exchange(lacked_room_, false) && has_room_for_replies()) {
        responder_.on_sent();
    }
    // Even a refusal is held for as long as its peer does not read.
    if (line().queued() >= max_batch && budget()->is_overrun() && !input_bytes_.has_room()) {
        line().drop_soon(held_needed_memory());
    }
    // nghttp2 resets a bad stream by itself, and queues that without a limit.
    if (constexpr std::size_t spare_frames = 1000;
        line().queued() >= max_batch &&
        nghttp2_session_get_outbound_queue_size(session()) > (3 * call_count_) + spare_frames) {
        break_for_flood("frames without reading the answers");
    }
    if (calls_.empty() && last_stream_ && !close_due_.is_set()) {
        close_due_.after(time_to_hang_up);
    }
    if (calls_.empty() && spares_.bytes() == 0) {
        progress_check_.cancel();
    } else if (!progress_check_.is_set()) {
        last_progress_ = loop().now();
        progress_check_.after(progress_period);
    }
}

// HTTP/2 lets a peer stall in a message, or keep its window shut, while its socket stays healthy.
void server_connection::check_progress()
{
    constexpr std::uint64_t least_progress = 32 << 10;
    const auto keep = share();
    const time_point now = loop().now();
    const std::uint64_t moved = bytes_moved_ - std::exchange(moved_at_last_check_, bytes_moved_);
    if (moved >= least_progress) {
        last_progress_ = now;
    } else if (spares_.bytes() != 0) {
        spares_.clear();
        spare_bytes_.resize(0);
        responder_.on_sent();
    }
    const channel_options& limits = line().options();
    std::size_t stalled = 0;
    bool has_late_calls = false;
    bool has_late_headers = false;
    calls_.for_each([&](stream& each) {
        auto& call = static_cast<served&>(each);
        const bool is_half_sent = !call.is_started && !call.has_output_ended;
        recount(call);
        stalled +=
            call.counted_output + (is_half_sent || call.has_output_ended ? call.counted_input : 0);
        if (is_half_sent &&
            now >= limits.stall_timeout.after(std::max(call.last_input, last_progress_))) {
            call.fault =
                act::error{errc::timed_out, "the caller stalled in the middle of a request"};
            mark_changed(call);
            has_late_calls = true;
            has_late_headers = has_late_headers || !call.has_headers;
        }
    });
    if (stalled > 3 * act::detail::memory_budget::always_allowed && budget()->is_tight() &&
        now - last_progress_ >= 2 * progress_period) {
        line().drop_soon(held_needed_memory());
    } else if (has_late_headers) { // No other frame may come before their end.
        line().drop_soon(
            act::explain(errc::timed_out, "the peer stalled in the middle of headers"));
    } else if (has_late_calls) {
        line().request_flush();
    }
    if (!calls_.empty() || spares_.bytes() != 0) {
        progress_check_.after(progress_period);
    }
}

// The connection

bool server_connection::probe()
{
    if (session() != nullptr) {
        ping();
    }
    return session() != nullptr;
}

// The responder is not told, since a call is over only once its stream is.
void server_connection::drain()
{
    if (!line().is_open()) {
        close(errc::shut_down);
    } else if (!std::exchange(is_draining_, true)) {
        if (session() == nullptr) { // Calls may be on their way behind the preface.
            begin(own_.max_streams);
        }
        // Not every client can send a call again, so those that are on their way are still served.
        // nghttp2 would send a ping ahead of the notice.
        nghttp2_submit_shutdown_notice(session());
        write_output(std::numeric_limits<std::size_t>::max());
        nghttp2_submit_ping(session(), NGHTTP2_FLAG_NONE, drain_ping.data());
        line().request_flush();
        last_stream_due_.after(time_to_hang_up);
    }
}

void server_connection::on_ping_answered(std::span<const std::uint8_t, 8> payload)
{
    if (is_draining_ && std::ranges::equal(payload, drain_ping)) {
        last_stream_due_.at({}); // After the calls that came with it have started.
    }
}

void server_connection::name_last_stream()
{
    if (session() != nullptr && !last_stream_) {
        last_stream_ = nghttp2_session_get_last_proc_stream_id(session());
        nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE, *last_stream_, NGHTTP2_NO_ERROR,
                              nullptr, 0);
        line().request_flush();
    }
}

void server_connection::close(const act::error& reason)
{
    const auto keep = share();
    if (session() != nullptr && !last_stream_) {
        nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE,
                              nghttp2_session_get_last_proc_stream_id(session()), NGHTTP2_NO_ERROR,
                              nullptr, 0);
    }
    write_output(std::numeric_limits<std::size_t>::max());
    line().close(reason);
    responder_.release_methods();
    methods_.reset();
}

void server_connection::on_close(const act::error& reason)
{
    end();
    progress_check_.cancel();
    last_stream_due_.cancel();
    close_due_.cancel();
    responder_.on_close(reason);
    responder_.release_methods();
    methods_.reset();
    if (!is_advancing()) {
        on_advanced();
    }
}

} // namespace act::grpc::detail

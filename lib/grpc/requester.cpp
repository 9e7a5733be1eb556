#include "grpc/requester.hpp"

#include "rpc/refusals.hpp"
#include "rpc/traceparent.hpp"

#include <act/rpc/detail/item_reader.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace act::grpc::detail {
namespace {

/// A server that hands back every call must not be asked for ever.
constexpr int most_moves = 6;

std::string authority_of(const endpoint& remote, const tls& secured)
{
    if (secured && !secured.server_name().empty()) {
        return secured.server_name();
    }
    return remote.over() == endpoint::protocol::tcp ? remote.to_string() : "localhost";
}

bool is_valid_path(std::string_view method) noexcept
{
    return std::ranges::all_of(method, [](char each) { return each > ' ' && each <= '~'; });
}

} // namespace

act::error going_away()
{
    return {errc::disconnected, "the server is going away"};
}

requester::requester(const initiator& loop, const endpoint& remote,
                     std::shared_ptr<rpc::detail::method_table> hooks, const rpc::options& chosen,
                     options own)
    : protocol{loop, remote},
      limits_{chosen.channel},
      own_{std::move(own)},
      responder_{*this, std::move(hooks), chosen},
      shutdown_{loop, [this] { close(errc::shut_down); }}
{
    if (remote.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"gRPC needs a stream, and not UDP"};
    }
    if (own_.authority.empty()) {
        own_.authority = authority_of(remote, limits_.tls);
    }
    shutdown_.at_shutdown();
}

void requester::dial()
{
    auto line = std::make_shared<coded_multiplexer<client_connection>>(
        loop(), http2_connection::for_line(limits_), multiplexer::framing::stream, *this);
    act::detail::link driver = act::detail::dial(loop(), line, remote());
    current_ = {std::move(line), std::move(driver)};
}

rpc::detail::protocol::status requester::state() const noexcept
{
    return {.is_connected = current_.line && current_.line->codec().is_ready(),
            .peer_is_act = false,
            .is_brokered = false,
            .strays = 0,
            .call_timeout = limits_.call_timeout};
}

std::optional<certificate> requester::peer_certificate() const
{
    return current_.line ? current_.line->peer_certificate() : std::nullopt;
}

void requester::on_bind(std::optional<std::string_view> /*name*/)
{
    throw std::invalid_argument{"a gRPC client serves no methods"};
}

void requester::on_listening() noexcept
{
    if (current_.line) {
        current_.line->request_flush();
    }
}

// Calling

act::error requester::notify(const rpc::detail::outgoing_request& /*request*/)
{
    return act::explain(errc::unsupported, "gRPC has no notifications: make a call");
}

act::error requester::check_call()
{
    if (calls_ == 0 && current_.line) {
        const auto line = current_.line;
        line->check_connection(); // The server may have closed it while it was idle.
    }
    if (is_closed_) {
        return errc::disconnected;
    }
    if (calls_ >= limits_.max_calls || queued_ >= limits_.max_queued) {
        return errc::overloaded;
    }
    return current_.line && !current_.line->is_open() ? current_.line->check_peer_is_up()
                                                      : act::error{loop().success()};
}

void requester::call(any_ticket&& caller, const rpc::detail::outgoing_request& request)
{
    if (caller.stopped()) {
        return;
    }
    const auto keep = calls_ == 0 ? share() : nullptr; // A hook may run, and drop the client.
    try {
        if (const act::error refusal = check_call()) [[unlikely]] {
            std::move(caller).fail(refusal);
            return;
        }
        if (!is_valid_path(request.method)) [[unlikely]] {
            throw system_error{rpc::detail::unknown_method_error(request.method)};
        }
        auto made = std::make_unique<client_call>();
        made->result = request.result;
        made->reads_items = request.reads_items;
        made->path.reserve(request.method.size() + 1);
        made->path.append(request.method.starts_with('/') ? "" : "/").append(request.method);
        if (auto* const seen = caller.observed(); seen != nullptr && seen->own.trace != 0) {
            made->sent_metadata =
                rpc::detail::with_traceparent(request.metadata, seen->propagate());
        } else if (request.metadata != nullptr) {
            made->sent_metadata = *request.metadata;
        }
        const outgoing_messages::rules rules{limits_.max_message, own_.gzip, own_.gzip};
        const bool has_message = made->output.add(request.arguments, true, rules, spares_) !=
                                 outgoing_messages::added::nothing;
        if (has_message == (request.items != nullptr)) [[unlikely]] {
            throw act::explain(errc::unsupported,
                               "a gRPC call takes either one protobuf message or a stream of them");
        }
        made->has_output_ended = has_message;
        if (request.items != nullptr) {
            made->take_items_of(*request.items, rules);
        }
        wake();
        queue(std::move(made), std::move(caller));
    } catch (...) {
        // NOLINTNEXTLINE(bugprone-use-after-move): what throws comes before the ticket is taken.
        std::move(caller).fail(to_error(std::current_exception()));
    }
}

void requester::queue(std::unique_ptr<client_call> made, any_ticket&& caller)
{
    caller.default_timeout(limits_.call_timeout);
    caller.on_cancel([this, call = made.get()] { abandon(*call); });
    made->caller = std::move(caller);
    made->queued = made->output.unsent().size();
    queued_ += made->queued;
    ++calls_;
    waiting_.push_back(*made.release());
}

void requester::wake()
{
    if (!current_.line) {
        dial();
    }
    current_.line->codec().wake();
}

client_call& requester::first_waiting() noexcept
{
    return static_cast<client_call&>(waiting_.front());
}

// Responses

void requester::advance(client_call& call)
{
    if (call.closed_with && call.connection != nullptr) {
        call.connection->forget(call);
        finishing_.push_back(call);
    }
    if (!call.caller) {
        if (call.connection == nullptr) {
            release(call);
        }
        return;
    }
    try {
        read_response(call);
    } catch (...) {
        fail(call, to_error(std::current_exception()));
    }
    if (constexpr std::size_t kept = 64 << 10; inflated_.capacity() > kept) {
        inflated_ = {};
    }
}

void requester::read_response(client_call& call)
{
    if (call.fault) [[unlikely]] {
        throw system_error{*call.fault};
    }
    if (call.closed_with == NGHTTP2_REFUSED_STREAM && move_if_unread(call)) [[unlikely]] {
        return;
    }
    if (call.has_headers && (call.http_status != 200 || !call.is_grpc) && !call.status.is_there())
        [[unlikely]] {
        throw system_error{error_of_http_status(call.http_status)};
    }
    if (call.reads_items && !emit_items(call)) {
        return;
    }
    if (call.input.first_size() - prefix_size > limits_.max_message) [[unlikely]] {
        throw system_error{message_too_large(limits_.max_message)};
    }
    if (call.input.size() > call.input.first_size()) [[unlikely]] {
        throw act::explain(errc::unsupported, "the method streams: call it for a stream_reader");
    }
    if (call.has_input_ended || call.closed_with) {
        finish(call);
    } else {
        call.connection->consume(call);
        call.offer_room();
    }
}

// False while whole messages are left, and if the call has ended.
bool requester::emit_items(client_call& call)
{
    constexpr std::size_t most_items = stream::max_unread / 256;
    while (call.input.has_message() &&
           call.input.first_size() - prefix_size <= limits_.max_message) {
        if (call.unread >= stream::max_unread) {
            call.offer_room();
            return false;
        }
        std::optional<rpc::detail::item_window> opening;
        if (!std::exchange(call.has_emitted, true)) {
            // One batch is being delivered while the next arrives.
            opening = {2 * (most_items + 1), [this, &call] {
                           call.unread = 0;
                           advance(call);
                       }};
        }
        const rpc::value_view item =
            call.input.take(false, call.is_gzip, limits_.max_message, inflated_);
        call.unread += rpc::detail::item_reader::cost_of(item);
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is one whole value.
        if (call.result->emit(item.bytes().data(), responder_.memory(), call.caller,
                              opening ? &*opening : nullptr) != emitted::accepted) {
            fail(call, errc::cancelled);
            return false;
        }
    }
    call.input.trim(spares_);
    return true;
}

void requester::finish(client_call& call)
{
    if (call.result->reply_metadata != nullptr) {
        std::optional<rpc::metadata> received = std::move(call.metadata).finish();
        if (!received) {
            throw system_error{rpc::detail::metadata_over_limit()};
        }
        *call.result->reply_metadata = std::move(*received);
    }
    if (!call.has_input_ended) [[unlikely]] {
        fail(call, error_of_reset(call.closed_with.value_or(0)));
    } else if (!call.status.is_ok()) [[unlikely]] {
        fail(call, call.status.is_there()
                       ? call.status.to_error()
                       : explain(grpc::status::internal, "the response has no status"));
    } else if (call.reads_items ? call.input.size() != 0 : !call.input.has_message()) [[unlikely]] {
        fail(call, act::explain(errc::malformed, "the response lacks a whole message"));
    } else {
        const rpc::value_view result =
            call.reads_items ? rpc::value_view{}
                             : call.input.take(false, call.is_gzip, limits_.max_message, inflated_);
        responder_.memory().clear();
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is one whole value.
        call.result->complete(result.bytes().data(), responder_.memory(), call.caller);
        abandon(call);
    }
}

bool requester::move_if_unread(client_call& call)
{
    const bool is_unread = call.rewind();
    if (is_unread) {
        move_on(call);
    }
    return is_unread;
}

void requester::move_on(client_call& call)
{
    if (++call.moves > most_moves || is_closed_) {
        fail(call, rpc::detail::draining_refusal());
    } else {
        waiting_.push_back(call);
    }
}

void requester::fail(client_call& call, const act::error& error)
{
    std::move(call.caller).fail(call.has_streamed ? rpc::detail::without_refusal(error) : error);
    abandon(call);
}

void requester::abandon(client_call& call)
{
    call.caller = {};
    --calls_;
    queued_ -= call.queued;
    if (call.connection == nullptr) {
        release(call);
        on_listening();
        return;
    }
    call.ignores_input = true;
    call.input.clear(spares_);
    if (!call.closed_with) {
        call.connection->reset(call, call.has_input_ended ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
    }
}

void requester::release(client_call& call) noexcept
{
    const std::unique_ptr<client_call> freed{&call};
    call.input.clear(spares_);
    call.output.clear(spares_);
}

void requester::free_spares_if_idle() noexcept
{
    if (calls_ == 0 && spares_.bytes() != 0) {
        spares_.clear();
    }
}

// Connections

void requester::on_lost(client_call& call)
{
    if (call.caller && !call.has_input_ended && !call.closed_with) {
        fail(call, errc::disconnected);
        return;
    }
    call.closed_with = call.closed_with.value_or(NGHTTP2_NO_ERROR);
    finishing_.push_back(call);
    advance(call);
}

void requester::turn_away_waiting()
{
    act::detail::list<stream, owner_tag> turned_away;
    turned_away.append(waiting_);
    while (!turned_away.empty()) {
        move_on(static_cast<client_call&>(turned_away.pop_front()));
    }
}

void requester::retire(const client_connection& leaving)
{
    if (is_current(leaving)) {
        retiring_.push_back(std::exchange(current_, {}));
        close_reason_ = going_away();
        is_closed_ = is_closed_ || !limits_.reconnect;
        turn_away_waiting();
        responder_.on_close(close_reason_);
    }
    while (is_closed_ && has_waiting()) {
        fail(first_waiting(), rpc::detail::draining_refusal());
    }
    if (!is_closed_ && (has_waiting() || (limits_.stay_connected && !current_.line))) {
        wake();
    }
}

void requester::on_disconnected(const client_connection& ended, const act::error& reason,
                                bool was_healthy)
{
    if (!is_current(ended)) {
        retiring_.remove_if([&](const dialled& each) { return &each.line->codec() == &ended; });
        return;
    }
    spares_.clear();
    close_reason_ = reason;
    is_closed_ = is_closed_ || current_.line->is_closed();
    if (!is_closed_ && (was_healthy || limits_.wait_for_connection)) {
        if (has_waiting()) { // They were never sent, so they are good for the next connection.
            wake();
        }
    } else {
        const act::error unreachable = act::explain(errc::disconnected, reason.message());
        while (has_waiting()) {
            client_call& unsent = first_waiting();
            fail(unsent, unsent.moves != 0 ? rpc::detail::draining_refusal() : unreachable);
        }
    }
    responder_.on_close(reason);
}

void requester::close(const act::error& reason)
{
    const auto keep = shared_from_this();
    is_closed_ = true;
    shutdown_.cancel();
    while (has_waiting()) {
        fail(first_waiting(), errc::disconnected);
    }
    for (const dialled& each : std::exchange(retiring_, {})) {
        each.line->codec().close(reason);
    }
    if (const dialled last = current_; last.line) {
        last.line->codec().close(reason);
    }
    current_ = {};
    while (!finishing_.empty()) {
        fail(static_cast<client_call&>(finishing_.front()), errc::disconnected);
    }
    spares_.clear();
    responder_.release_methods();
}

} // namespace act::grpc::detail

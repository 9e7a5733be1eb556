#include "rpc/msgpack_rpc/session.hpp"

#include "rpc/msgpack_rpc/fields.hpp"
#include "rpc/refusals.hpp"
#include "rpc/traceparent.hpp"

#include <cstring>

namespace act::rpc::detail {
namespace {

using wire::message_type;

constexpr const char* not_rpc = "the input is not a MessagePack-RPC message";

/// The heads of a message, its type, its id and its method's name.
constexpr std::size_t longest_envelope = 4 * wire::longest_head;

} // namespace

std::shared_ptr<coded_multiplexer<session>> make_session(const initiator& loop,
                                                         std::shared_ptr<method_table> methods,
                                                         const options& chosen, session::side role,
                                                         const endpoint& remote)
{
    auto made = std::make_shared<coded_multiplexer<session>>(
        loop, chosen.channel, multiplexer::framing::stream, loop, methods, chosen, role, remote);
    made->set_budget(methods->budget);
    return made;
}

session::session(const initiator& loop, std::shared_ptr<method_table> methods,
                 const options& chosen, side role, endpoint remote)
    : protocol{loop, std::move(remote)},
      side_{role},
      says_hello_{chosen.hello && role == side::connecting},
      bounds_{scanner::bounds::of(chosen)},
      scanner_{bounds_},
      responder_{*this, std::move(methods), chosen}
{
}

std::shared_ptr<protocol> session::share()
{
    return {line().shared_from_this(), this};
}

protocol::status session::state() const noexcept
{
    return {.is_connected = line().is_open(),
            .peer_is_act = peer_is_act(),
            .is_brokered = false,
            .strays = line().strays(),
            .call_timeout = line().options().call_timeout};
}

// Messages coming in

// It is `used`, so that there is also a copy for other sources to call.
[[gnu::always_inline, gnu::used]] inline frame session::scan(std::string_view input)
{
    // The envelope is read first where that is safe, so that the scanner need not walk it too.
    if (input.size() >= longest_envelope && scanner_.is_at_start() &&
        read_envelope(reader{input}) == nullptr) [[likely]] {
        const auto offset = static_cast<std::size_t>(found_.rest.position() - input.data());
        const std::uint32_t passed = found_.type == message_type::request ? 3 : 2;
        if (const std::size_t size = scanner_.skim_inside(input, offset, found_.elements, passed))
            [[likely]] {
            return classify(size);
        }
        const frame whole = scanner_.scan_inside(input, offset, found_.elements, passed);
        return whole.what == frame::kind::message ? classify(whole.size) : whole;
    }
    return scan_then_read(input);
}

frame session::scan_then_read(std::string_view input)
{
    // Another protocol is refused by its first byte, whatever size that seems to claim.
    if (read_head(input.data(), input.size()).type != msgpack::type::ARRAY) {
        return frame::invalid(not_rpc);
    }
    const frame whole = scanner_.scan(input);
    if (whole.what != frame::kind::message) {
        return whole;
    }
    const char* const fault = read_envelope(reader{input});
    return fault != nullptr ? frame::invalid(fault) : classify(whole.size);
}

// It stops at the first field that is wrong, and so reads no more than `longest_envelope` bytes.
[[gnu::always_inline]] inline const char* session::read_envelope(reader in) noexcept
{
    const head outer = in.step();
    std::uint64_t type = 0;
    if (outer.type != msgpack::type::ARRAY || outer.number < 3 || !read_unsigned(in, type) ||
        type > 2) [[unlikely]] {
        return not_rpc;
    }
    found_.type = static_cast<message_type>(type);
    found_.elements = static_cast<std::uint32_t>(outer.number);
    found_.is_item = false;
    found_.has_time = found_.type == message_type::request && outer.number == 5 && peer_is_act();
    const bool has_id = found_.type != message_type::notification;
    if (outer.number != (has_id ? 4 : 3) && !found_.has_time) [[unlikely]] {
        return "a message has the wrong number of elements";
    }
    if (has_id && !read_unsigned(in, found_.id)) [[unlikely]] {
        return "a msgid is not an unsigned integer";
    }
    if (found_.type != message_type::reply && !read_name(in, found_.method)) [[unlikely]] {
        return "a method's name is not a string";
    }
    found_.rest = in;
    return nullptr;
}

[[gnu::always_inline]] inline frame session::classify(std::size_t size)
{
    if (found_.type == message_type::reply) {
        if (found_.id == wire::early_metadata_id && has_sent_early_metadata_) [[unlikely]] {
            found_.method = reserved_prefix; // It is ignored, as an unknown notification is.
            return frame::message(size);
        }
        return frame::reply(size, found_.id);
    }
    if (found_.type == message_type::notification && peer_is_act() && found_.method == wire::item) {
        return classify_item(size);
    }
    return frame::message(size);
}

frame session::classify_item(std::size_t size)
{
    if (!enter_array(found_.rest, 2) || !read_unsigned(found_.rest, found_.id)) {
        return frame::invalid("a stream's item has the wrong shape");
    }
    found_.is_item = true;
    return frame::item(size, found_.id);
}

// After a pause of this loop, calls may have been given up while they lay in the socket.
void session::on_batch(std::string_view input) noexcept
{
    constexpr std::size_t longest_search = 64 << 10;
    const multiplexer::read_timing& read = line().last_read();
    responder_.on_input(
        {read.arrived, read.follows_pause && listens() && input.size() <= longest_search &&
                           (read.has_more || input.find(wire::cancel) != std::string_view::npos)});
}

void session::pause_input(bool is_paused) noexcept
{
    line().pause_input(is_paused);
}

// An act peer that closes has given up its calls. Another may have closed only its own half.
codec::backlog session::waiting_input() const noexcept
{
    return responder_.waiting_bytes() == 0 ? backlog::none
           : peer_is_act()                 ? backlog::droppable
                                           : backlog::owed;
}

void session::on_message(std::string_view bytes)
{
    request call;
    call.method = {found_.method.data(), found_.method.size()}; // A wide copy would stall.
    if (found_.type == message_type::request) {
        call.id = found_.id;
        // An act peer that gives no time keeps its own, and sends a cancel.
        call.time_left = peer_is_act() ? timeout::never() : timeout{};
    }
    const char* params_end = bytes.data() + bytes.size();
    if (found_.has_time) {
        params_end = bytes.data() + scanner_.last_element();
        timeout left = call.time_left.at_start();
        read_time_left(reader{params_end}, left);
        call.time_left = left;
    }
    call.params = value_view::trust({found_.rest.position(), params_end});

    if (call.method.starts_with(reserved_prefix)) [[unlikely]] {
        take_extension(call);
        return;
    }
    if (peer_kind_ == peer_kind::unknown && !says_hello_) [[unlikely]] {
        learn(peer_kind::plain);
    }
    if (peer_kind_ == peer_kind::plain && call.id) [[unlikely]] {
        call.time_left = line().options().call_timeout; // It has no way to give up.
        call.has_default_time = true;
    }
    if (hints_.empty() && !request_metadata_) [[likely]] {
        responder_.serve(call);
    } else {
        serve_with_preamble(call);
    }
}

void session::serve_with_preamble(request& call)
{
    const request_hints::entry given = call.id ? hints_.take(*call.id) : request_hints::entry{};
    if (given.time_left.is_set()) {
        call.time_left = given.time_left;
    }
    if (auto received = std::exchange(request_metadata_, std::nullopt)) {
        if (!received->entries) {
            responder_.refuse(call, metadata_over_limit());
            return;
        }
        call.metadata = std::move(*received->entries);
    }
    responder_.serve(call, given.cause);
}

bool session::take_reply_metadata(any_ticket& caller, const result_reader& result)
{
    auto received = std::exchange(reply_metadata_, std::nullopt);
    if (!received || received->id != found_.id || result.reply_metadata == nullptr) {
        return true;
    }
    if (!received->entries) {
        std::move(caller).fail(metadata_over_limit());
        return false;
    }
    *result.reply_metadata = std::move(*received->entries);
    return true;
}

inline void session::take_reply(std::string_view bytes, any_ticket& caller,
                                const result_reader& result)
{
    responder_.memory().clear();
    if (found_.is_item) [[unlikely]] {
        take_item(bytes.size(), caller, result);
        return;
    }
    if (written_streams_) [[unlikely]] {
        end_written_stream();
    }
    if (!credit_due_.empty()) [[unlikely]] {
        credit_due_.erase(found_.id);
    }
    if (reply_metadata_ && !take_reply_metadata(caller, result)) [[unlikely]] {
        return;
    }
    reader in = found_.rest;
    if (in.step().type != msgpack::type::NIL) [[unlikely]] {
        std::move(caller).fail(wire::read_error(found_.rest.position(), peer_is_act()));
        return;
    }
    result.complete(in.position(), responder_.memory(), caller);
}

void session::take_extension(request& call)
{
    reader in{call.params.bytes()};
    std::uint64_t id = 0;
    std::uint64_t credit = 0;
    request_metadata_.reset(); // It was for this message, and must not meet a later one.
    if (!call.id && call.method.starts_with(wire::input_item)) {
        take_input_message(call.method, in);
    } else if (call.method == wire::request_metadata) {
        request_metadata_ = wire::read_metadata(in, /*has_id=*/false);
        responder_.reply(call.id, payload::of(responder::nil));
    } else if (!call.id && call.method == wire::reply_metadata) {
        reply_metadata_ = wire::read_metadata(in, /*has_id=*/true);
    } else if (call.id && call.method == wire::hello) {
        responder_.reply(call.id, payload::of(wire::hello_result));
        hints_.read_hello(in);
        learn(peer_kind::act);
    } else if (!call.id && call.method == wire::trace) {
        hints_.read_trace(in);
    } else if (call.id && call.method == wire::ping) {
        responder_.reply(call.id, payload::of(responder::nil));
    } else if (!call.id && call.method == wire::cancel) {
        if (enter_array(in, 1) && read_unsigned(in, id)) {
            responder_.cancel(id);
        }
    } else if (!call.id && call.method == wire::drained) {
        line().set_loss_error(draining_refusal());
    } else if (!call.id && call.method == wire::credit) {
        if (enter_array(in, 2) && read_unsigned(in, id) && read_unsigned(in, credit)) {
            add_credit(id, credit);
        }
    } else {
        responder_.refuse_unknown(call);
    }
}

// Finding another act peer

void session::on_start()
{
    if (says_hello_) {
        line().ask([this](byte_buffer& out, std::uint64_t id) {
            hello_.begin(out, id, line().options().max_message, bounds_.items);
        });
    }
}

void session::on_greeting(byte_buffer& output, std::size_t size)
{
    hello_.finish(output, size, loop().now());
}

void session::on_answer(std::string_view /*bytes*/)
{
    if (peer_kind_ == peer_kind::unknown && !found_.is_item) {
        reader in = found_.rest;
        std::string_view result;
        const bool is_act = in.step().type == msgpack::type::NIL && read_name(in, result) &&
                            result == wire::hello_result;
        learn(is_act ? peer_kind::act : peer_kind::plain);
    }
}

void session::learn(peer_kind kind)
{
    if (std::exchange(peer_kind_, kind) == peer_kind::unknown) {
        responder_.resume_all();
    }
    for (const std::uint64_t id : std::exchange(early_cancels_, {})) {
        on_abandoned(id);
    }
}

void session::on_abandoned(std::uint64_t id)
{
    credit_due_.erase(id);
    if (peer_is_act()) {
        line().send_control(
            [id](byte_buffer& out) { wire::write_notification(out, wire::cancel, id); });
    } else if (peer_kind_ == peer_kind::unknown &&
               early_cancels_.size() < line().max_unanswered()) {
        early_cancels_.push_back(id);
    }
}

// A plain peer may be busy with one call at a time, so its silence says nothing.
bool session::probe()
{
    if (peer_is_act()) {
        line().ask([](byte_buffer& out, std::uint64_t id) {
            wire::begin_request(out, id, wire::ping);
            packer{out}.pack_array(0);
        });
    }
    return peer_is_act();
}

// The connection

bool session::listens() const noexcept
{
    return side_ == side::accepting || responder_.listens();
}

void session::close(const act::error& reason)
{
    const auto keep = share();
    if (peer_is_act() && responder_.is_drained() && !line().is_dropping()) {
        // Calls may still be on their way here.
        line().send_control([](byte_buffer& out) { wire::write_notification(out, wire::drained); });
    }
    line().close(reason);
    responder_.release_methods(); // `on_close` does not follow if the connection was already lost.
}

void session::on_close(const act::error& reason)
{
    peer_kind_ = peer_kind::unknown;
    scanner_.reset();
    early_cancels_.clear();
    hello_.clear();
    hints_.clear();
    request_metadata_.reset();
    reply_metadata_.reset();
    read_streams_.reset();
    if (written_streams_) {
        written_streams_->on_close();
    }
    credit_due_.clear();
    outgoing_streams_.clear();
    congested_streams_.clear();
    responder_.on_close(reason);
    if (line().is_closed()) {
        responder_.release_methods();
    }
}

// Messages going out

[[gnu::always_inline]] inline void session::write_request(byte_buffer& out, outgoing_call call,
                                                          const outgoing_request& request)
{
    const std::size_t before = out.size();
    std::size_t trace_end = before;
    if (hello_.has_room() || call.ticket.observed() != nullptr || request.metadata != nullptr ||
        request.items != nullptr) [[unlikely]] {
        trace_end = write_preamble(out, call, request);
    }
    const std::size_t start = out.size();
    const timeout left = peer_is_act() ? call.ticket.time_left() : timeout{};
    wire::begin_request(out, call.id, request.method, left.is_finite());
    request.arguments.write(out);
    if (left.is_finite()) {
        wire::write_time_left(out, left);
    }
    check_bounds(out.view().substr(start), request.arguments, 1);
    if (trace_end != before) [[unlikely]] {
        drop_trace_unless_it_fits(out, before, trace_end);
    }
}

void session::call(any_ticket&& caller, const outgoing_request& request)
{
    constexpr auto read = [](multiplexer& from, std::string_view bytes, any_ticket& waiting,
                             const void* typed) {
        static_cast<session&>(from.untyped_codec())
            .take_reply(bytes, waiting, *static_cast<const result_reader*>(typed));
    };
    line().call(std::move(caller), read, request.result,
                [&](byte_buffer& out, outgoing_call call) { write_request(out, call, request); });
}

act::error session::notify(const outgoing_request& request)
{
    return line().send([&](byte_buffer& out) {
        if (request.metadata != nullptr) [[unlikely]] {
            write_metadata(out, *request.metadata);
        }
        const std::size_t start = out.size();
        wire::begin_notification(out, request.method);
        request.arguments.write(out);
        check_bounds(out.view().substr(start), request.arguments, 1);
    });
}

bool session::defer(std::uint64_t /*id*/, token work)
{
    // A server's call can overtake its answer to the hello, which says if items may be sent.
    if (peer_kind_ == peer_kind::unknown) [[unlikely]] {
        loop().pause(work);
    }
    return peer_kind_ != peer_kind::plain;
}

void session::end_streams(std::uint64_t id) noexcept
{
    outgoing_streams_.erase(id);
    if (read_streams_) {
        read_streams_->close(id);
    }
}

act::error session::reply(std::uint64_t id, payload result, const metadata* beside)
{
    if (!outgoing_streams_.empty() || read_streams_) [[unlikely]] {
        end_streams(id);
    }
    return line().send_reply([&](byte_buffer& out) {
        if (beside != nullptr) [[unlikely]] {
            write_reply_metadata(out, id, *beside);
        }
        const std::size_t start = out.size();
        wire::begin_result(out, id);
        result.write(out);
        check_bounds(out.view().substr(start), result, 1);
        responder_.on_reply_size(out.size() - start);
    });
}

void session::reply_error(std::uint64_t id, const act::error& error, const metadata* beside)
{
    end_streams(id);
    // Without room, the kind must do. An error's text can be as long as a result.
    const bool has_room = line().has_room_for_reply() &&
                          (!line().is_overrun() ||
                           error.message().size() <= act::detail::memory_budget::always_allowed);
    const act::error told = has_room ? error : act::error{kind_of(error)};
    const std::size_t max_message = line().options().max_message;
    const act::error failure = line().send_reply(
        [&](byte_buffer& out) {
            const std::size_t start = out.size();
            if (beside != nullptr && has_room &&
                beside->bytes() < std::min(max_message / 4, bounds_.items)) {
                write_reply_metadata(out, id, *beside);
            }
            wire::write_error(out, id, told, peer_is_act(), max_message - (out.size() - start));
        },
        /*even_if_full=*/true);
    if (failure) [[unlikely]] { // Out of memory. The close tells the caller.
        line().drop_soon(failure);
    }
}

std::size_t session::write_preamble(byte_buffer& out, outgoing_call call,
                                    const outgoing_request& request)
{
    act::detail::observation* const seen = call.ticket.observed();
    const bool is_traced = seen != nullptr && seen->own.trace != 0;
    if (hello_.has_room()) {
        hello_.add(call.id, call.ticket.time_left().after(loop().now()),
                   is_traced ? seen->propagate() : trace_context{});
    } else if (is_traced && peer_is_act()) {
        write_trace(out, call.id, seen->propagate());
    }
    const std::size_t trace_end = out.size();
    // `act.trace` is short, but has no room for the whole of another system's trace.
    if (is_traced && (seen->own.trace_high != 0 || request.metadata != nullptr)) {
        write_metadata(out, with_traceparent(request.metadata, seen->propagate()));
    } else if (request.metadata != nullptr) {
        write_metadata(out, *request.metadata);
    }
    if (request.items != nullptr) {
        written_streams().open(call.id, *request.items);
    }
    return trace_end;
}

void session::write_metadata(byte_buffer& out, const metadata& sent)
{
    if (peer_kind_ == peer_kind::plain || (side_ == side::connecting && !says_hello_)) {
        return;
    }
    const std::size_t start = out.size();
    wire::write_request_metadata(out, sent, !peer_is_act());
    check_bounds(out.view().substr(start), payload::of(responder::nil), 1);
    has_sent_early_metadata_ = has_sent_early_metadata_ || !peer_is_act();
}

void session::write_reply_metadata(byte_buffer& out, std::uint64_t id, const metadata& sent) const
{
    if (peer_is_act()) {
        const std::size_t start = out.size();
        wire::write_reply_metadata(out, id, sent);
        check_bounds(out.view().substr(start), payload::of(responder::nil), 1);
    }
}

void session::drop_trace_unless_it_fits(byte_buffer& out, std::size_t trace_at,
                                        std::size_t request_at) const
{
    if (out.size() - trace_at > line().options().max_message) {
        const std::size_t size = out.size() - request_at;
        std::memmove(out.data() + trace_at, out.data() + request_at, size);
        out.resize(trace_at + size);
    }
}

void session::check_by_scanning(std::string_view message) const
{
    const frame found = scanner{bounds_}.scan(message);
    if (found.what == frame::kind::invalid) {
        throw explain(found.fault, found.cause);
    }
}

} // namespace act::rpc::detail

template class act::coded_multiplexer<act::rpc::detail::session>;

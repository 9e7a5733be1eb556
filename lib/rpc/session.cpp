#include "rpc/fields.hpp"

#include <act/rpc/detail/session.hpp>
#include <act/rpc/peer.hpp>

#include <cstring>

namespace act::rpc {

peer request::caller() const
{
    return session->as_peer();
}

namespace detail {
namespace {

using wire::message_type;

constexpr const char* not_rpc = "the input is not a MessagePack-RPC message";

/// The heads of a message, its type, its id and its method's name.
constexpr std::size_t longest_envelope = 4 * wire::longest_head;

} // namespace

class session::calling_out {
public:
    explicit calling_out(session& from) noexcept : from_{from} { ++from_.calls_out_; }
    calling_out(const calling_out&) = delete;
    calling_out& operator=(const calling_out&) = delete;

    ~calling_out()
    {
        --from_.calls_out_;
        from_.release_methods();
    }

private:
    session& from_;
};

session::session(const initiator& loop, std::shared_ptr<method_table> methods,
                 const options& chosen, side role, endpoint remote)
    : loop_{loop},
      methods_{std::move(methods)},
      remote_{std::move(remote)},
      side_{role},
      says_hello_{chosen.hello && role == side::connecting && !is_brokered()},
      bounds_{scanner::bounds::of(chosen)},
      scanner_{bounds_},
      responder_{*this}
{
}

peer session::as_peer() const
{
    return peer{std::static_pointer_cast<session_line>(share())};
}

void session::release_methods() noexcept
{
    if (calls_out_ == 0 && line().is_closed()) [[unlikely]] {
        methods_.reset();
    }
}

// Messages coming in

frame session::scan(std::string_view input)
{
    memory_.clear();
    // The envelope is read first where that is safe, so that the scanner need not walk it too.
    if (input.size() >= longest_envelope && scanner_.is_at_start() &&
        read_envelope(reader{input}) == nullptr) [[likely]] {
        const frame whole = scanner_.scan_inside(
            input, static_cast<std::size_t>(found_.rest.position() - input.data()), found_.elements,
            found_.type == message_type::request ? 3 : 2);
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

inline frame session::classify(std::size_t size)
{
    if (found_.type == message_type::reply) {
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

void session::on_message(std::string_view bytes)
{
    request call;
    call.method = {found_.method.data(), found_.method.size()}; // A wide copy would stall.
    call.session = this;
    if (found_.type == message_type::request) {
        call.id = found_.id;
        // An act peer that gives no time keeps its own, and sends a cancel.
        call.time_left = peer_is_act() ? timeout::never() : timeout{};
    }
    const char* params_end = bytes.data() + bytes.size();
    if (found_.has_time) {
        params_end = bytes.data() + scanner_.last_element();
        reader in{params_end};
        if (std::uint64_t microseconds = 0; read_unsigned(in, microseconds)) {
            call.time_left = std::chrono::duration<std::uint64_t, std::micro>{microseconds};
        }
    }
    call.params = value_view::trust({found_.rest.position(), params_end});

    if (call.method.starts_with(wire::reserved_prefix)) [[unlikely]] {
        take_extension(call);
        return;
    }
    if (peer_kind_ == peer_kind::unknown && !says_hello_) [[unlikely]] {
        learn(peer_kind::plain);
    }
    {
        const calling_out guard{*this};
        if (announced_.empty() && !is_observed()) [[likely]] {
            responder_.serve(methods_->find(call.method), call);
        } else {
            serve_with_trace_context(call);
        }
    }
    responder_.close_if_drained();
}

void session::serve_with_trace_context(request& call)
{
    const announcements::entry said = call.id ? announced_.take(*call.id) : announcements::entry{};
    if (said.time_left.is_set()) {
        call.time_left = said.time_left;
    }
    method* const target = methods_->find(call.method);
    if (is_observed()) {
        responder_.serve_observed(target, call, said.cause);
    } else {
        responder_.serve(target, call);
    }
}

void session::take_extension(request& call)
{
    reader in{call.params.bytes()};
    std::uint64_t id = 0;
    std::uint64_t credit = 0;
    if (call.id && call.method == wire::hello) {
        responder_.reply(call.id, wire::hello_result);
        announced_.read_hello(in);
        learn(peer_kind::act);
    } else if (!call.id && call.method == wire::trace) {
        announced_.read_trace(in);
    } else if (call.id && call.method == wire::ping) {
        responder_.reply(call.id, msgpack::type::nil_t{});
    } else if (!call.id && call.method == wire::cancel) {
        if (enter_array(in, 1) && read_unsigned(in, id)) {
            responder_.cancel(id);
        }
    } else if (!call.id && call.method == wire::credit) {
        if (enter_array(in, 2) && read_unsigned(in, id) && read_unsigned(in, credit)) {
            responder_.add_credit(id, credit);
        }
    } else {
        responder_.serve(nullptr, call);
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
    hello_.finish(output, size, loop_.now());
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
        responder_.resume_early_calls();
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

void session::grant_credit(std::uint64_t id)
{
    const auto due = credit_due_.find(id);
    if (due != credit_due_.end() && due->second >= wire::stream_window / 4) {
        line().send_control([&](byte_buffer& out) {
            wire::write_notification(out, wire::credit, id, std::exchange(due->second, 0));
        });
    }
}

// The connection

bool session::listens() const noexcept
{
    return side_ == side::accepting || (methods_ && methods_->listens());
}

void session::on_open()
{
    if (methods_->on_open) {
        const calling_out guard{*this};
        methods_->on_open(as_peer());
    }
    responder_.close_if_drained();
}

void session::on_close(act::error reason)
{
    const calling_out guard{*this};
    peer_kind_ = first_guess();
    scanner_.reset();
    early_cancels_.clear();
    hello_.clear();
    announced_.clear();
    credit_due_.clear();
    responder_.reset();
    if (methods_ && methods_->on_close && !methods_->retired) {
        methods_->on_close(as_peer(), reason);
    }
}

void session::report_notification_error(act::error error)
{
    if (methods_ && methods_->on_notification_error && !methods_->retired) {
        const calling_out guard{*this};
        methods_->on_notification_error(as_peer(), error);
    }
}

// Messages going out

void session::announce(byte_buffer& out, outgoing_call call)
{
    act::detail::observation* const seen = call.ticket.observed();
    const bool is_traced = seen != nullptr && seen->own.trace != 0;
    if (hello_.has_room()) {
        hello_.add(call.id, call.ticket.time_left().after(loop_.now()),
                   is_traced ? seen->hand_over() : trace_context{});
    } else if (is_traced && peer_is_act()) {
        write_trace(out, call.id, seen->hand_over());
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

void session::throw_not_an_array()
{
    throw explain(errc::bad_arguments,
                  "the arguments must pack as an array: put them in a std::tuple");
}

void session::throw_bad_result(const char* result, const mismatch& wrong)
{
    if (wrong.has_path()) {
        throw explain(errc::bad_result, wrong.about("the result"));
    }
    throw explain(errc::bad_result,
                  fmt::format("the result, {}, does not fit the type asked for", describe(result)));
}

} // namespace detail
} // namespace act::rpc

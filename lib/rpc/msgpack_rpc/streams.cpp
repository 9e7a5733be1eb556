// A session's flow control: a stream's sender spends credit, which its receiver gives back.

#include "rpc/msgpack_rpc/fields.hpp"
#include "rpc/msgpack_rpc/session.hpp"

#include <algorithm>

namespace act::rpc::detail {

// Sending

act::error session::send_item(std::uint64_t id, token work, payload item)
{
    if (!peer_is_act()) [[unlikely]] {
        return explain(errc::unsupported, "the method streams, which needs an act peer");
    }
    std::size_t size = 0;
    act::error error = line().send_reply([&](byte_buffer& out) {
        const std::size_t start = out.size();
        wire::begin_item(out, wire::item, id);
        item.write(out);
        size = out.size() - start;
        check_bounds(out.view().substr(start), item, 2);
    });
    if (!error) [[likely]] {
        std::int64_t& credit = outgoing_streams_.try_emplace(id, work).first->second.credit;
        credit -= static_cast<std::int64_t>(size) + wire::item_overhead;
        if (credit <= 0 || line().is_congested()) {
            loop().pause(work);
            responder_.on_stream_paused(size);
            if (credit > 0) {
                congested_streams_.push_back(id);
            }
        }
    }
    return error;
}

void session::add_credit(std::uint64_t id, std::uint64_t credit)
{
    if (const auto found = outgoing_streams_.find(id); found != outgoing_streams_.end()) {
        outgoing_stream& stream = found->second;
        const auto missing = static_cast<std::uint64_t>(wire::stream_window - stream.credit);
        stream.credit += static_cast<std::int64_t>(std::min(credit, missing));
        if (stream.credit > 0) {
            responder_.resume(stream.work);
        }
    }
}

void session::on_written()
{
    responder_.on_sent();
    if (written_streams_) {
        written_streams_->on_written();
    }
    if (!congested_streams_.empty() && !line().is_congested()) {
        for (const std::uint64_t id : std::exchange(congested_streams_, {})) {
            add_credit(id, 0);
        }
    }
}

// A caller's stream

act::error session::receive_items(std::uint64_t id, const std::shared_ptr<item_reader>& into)
{
    if (peer_kind_ == peer_kind::plain) {
        return explain(errc::unsupported, "the method streams, which needs an act peer");
    }
    if (!read_streams_) {
        read_streams_ = std::make_unique<incoming_streams>(line());
    }
    return read_streams_->open(id, into) ? act::error{}
                                         : explain(errc::malformed, "two calls have one msgid");
}

outgoing_streams& session::written_streams()
{
    if (!written_streams_) {
        written_streams_ = std::make_shared<outgoing_streams>(*this);
    }
    return *written_streams_;
}

void session::end_written_stream()
{
    const bool has_failed = reader{found_.rest}.step().type != msgpack::type::NIL;
    written_streams_->on_reply(
        found_.id, has_failed ? wire::read_error(found_.rest.position(), true) : act::error{});
}

void session::take_input_message(std::string_view name, reader params)
{
    std::uint64_t id = 0;
    std::uint64_t credit = 0;
    if (peer_kind_ == peer_kind::plain || !enter_array(params, 2) || !read_unsigned(params, id)) {
        return;
    }
    if (name == wire::input_credit && read_unsigned(params, credit)) {
        written_streams().take_credit(id, credit);
    } else if (name == wire::input_item && read_streams_) {
        read_streams_->take_item(id, value_view::trust(params.skip()));
    } else if (name == wire::input_end && read_streams_) {
        const head flag = params.step();
        read_streams_->take_end(id, flag.type == msgpack::type::BOOLEAN && flag.number != 0);
    }
}

// Receiving

void session::take_item(std::size_t size, any_ticket& caller, const result_reader& result)
{
    const auto [due, is_first] = credit_due_.try_emplace(found_.id, 0);
    std::optional<item_window> opening;
    if (is_first) {
        if (written_streams_) {
            written_streams_->on_item(found_.id);
        }
        // One window is being delivered while the next arrives.
        opening = {2 * (wire::stream_window / wire::item_overhead + 1),
                   [this, id = found_.id] { grant_credit(id); }};
    }
    const bool had_credit = due->second + wire::item_overhead <= 2 * wire::stream_window;
    due->second += static_cast<std::int64_t>(size) + wire::item_overhead;
    if (!had_credit || result.emit(found_.rest.position(), responder_.memory(), caller,
                                   opening ? &*opening : nullptr) == emitted::full) {
        std::move(caller).fail(explain(errc::overloaded, "the peer streamed beyond its credit"));
    }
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

} // namespace act::rpc::detail

#include "rpc/msgpack_rpc/input_streams.hpp"

#include "rpc/msgpack_rpc/session.hpp"

#include <algorithm>

namespace act::rpc::detail {

// The method's side

incoming_streams::~incoming_streams()
{
    for (auto& entry : streams_) {
        entry.second.reader->abort(errc::disconnected);
    }
}

bool incoming_streams::open(std::uint64_t id, const std::shared_ptr<item_reader>& into)
{
    const auto [place, is_new] = streams_.try_emplace(id, into);
    if (is_new) {
        into->on_demand = [this, id, &opened = place->second] { grant(id, opened); };
    }
    return is_new;
}

// Past its share of the budget, a peer sends one item at a time, and only to a read that waits.
void incoming_streams::grant(std::uint64_t id, stream& to)
{
    recount(to);
    constexpr auto window = static_cast<std::size_t>(wire::input_window);
    std::int64_t more =
        wire::input_window - to.credit - static_cast<std::int64_t>(to.reader->held());
    if (more < wire::input_window / 4 || !bytes_.has_room(window - std::min(window, to.charged))) {
        more = to.credit <= 0 && to.reader->is_awaited() ? 1 - to.credit : 0;
    }
    if (more != 0) {
        to.credit += more;
        recount(to);
        line_.send_control(
            [&](byte_buffer& out) { wire::write_notification(out, wire::input_credit, id, more); });
    }
}

void incoming_streams::recount(stream& changed) noexcept
{
    bytes_.remove(changed.charged);
    changed.charged = changed.reader->held() +
                      static_cast<std::size_t>(std::max<std::int64_t>(changed.credit, 0));
    bytes_.add(changed.charged);
}

void incoming_streams::take_item(std::uint64_t id, value_view item)
{
    const auto found = streams_.find(id);
    if (found == streams_.end()) {
        return;
    }
    stream& to = found->second;
    const bool had_credit = to.credit > 0;
    to.credit -= static_cast<std::int64_t>(item_reader::cost_of(item));
    if (!had_credit) {
        to.reader->abort(explain(errc::malformed, "the caller streamed beyond its credit"));
    } else if (to.credit < 0 && !to.reader->is_awaited() && bytes_.budget() &&
               bytes_.budget()->is_exhausted() && !bytes_.has_room(item.bytes().size())) {
        to.reader->abort(explain(errc::resource_exhausted,
                                 "the server has no room for more of this caller's items"));
    } else {
        to.reader->push(item);
    }
    recount(to);
}

void incoming_streams::take_end(std::uint64_t id, bool was_stream)
{
    if (const auto found = streams_.find(id); found != streams_.end()) {
        found->second.reader->end(
            was_stream ? act::error{}
                       : explain(errc::bad_arguments,
                                 "the method reads a stream, and the caller has none"));
        found->second.credit = 0;
        recount(found->second);
    }
}

void incoming_streams::close(std::uint64_t id) noexcept
{
    if (const auto ended = streams_.extract(id)) {
        ended.mapped().reader->abort(call_has_ended());
        bytes_.remove(ended.mapped().charged);
    }
}

// The caller's side

class outgoing_streams::sink final : public item_sink {
public:
    sink(outgoing_streams& among, std::uint64_t id, item_writer& of)
        : among_{among.weak_from_this()}, id_{id}, writer_{of}
    {
        among.sinks_[id] = this;
    }

    sink(const sink&) = delete;
    sink& operator=(const sink&) = delete;

    ~sink() override
    {
        if (const auto all = among_.lock()) {
            if (const auto found = all->sinks_.find(id_);
                found != all->sinks_.end() && found->second == this) {
                all->sinks_.erase(found);
            }
        }
    }

    void add_credit(std::uint64_t credit)
    {
        const auto missing = static_cast<std::uint64_t>(wire::input_window - credit_);
        credit_ += static_cast<std::int64_t>(std::min(credit, missing));
        is_read_ = is_read_ || credit != 0;
        writer_.on_room();
    }

    [[nodiscard]] bool has_room() override
    {
        const auto all = among_.lock();
        if (!all || credit_ <= 0) {
            return false;
        }
        const bool has_room = all->session_.line().has_room();
        all->waits_for_queue_ = all->waits_for_queue_ || !has_room;
        return has_room;
    }

    act::error send(payload item) override
    {
        session& over = among_.lock()->session_;
        std::size_t size = 0;
        act::error error = over.line().send([&](byte_buffer& out) {
            const std::size_t start = out.size();
            wire::begin_item(out, wire::input_item, id_);
            const std::size_t item_start = out.size();
            item.write(out);
            size = item_reader::cost_of(value_view::trust(out.view().substr(item_start)));
            over.check_bounds(out.view().substr(start), item, 2);
        });
        credit_ -= error ? 0 : static_cast<std::int64_t>(size);
        return error;
    }

    bool finish() override
    {
        const auto all = is_read_ ? among_.lock() : nullptr;
        if (all) {
            all->session_.line().send_control([this](byte_buffer& out) {
                wire::write_notification(out, wire::input_end, id_, true);
            });
        }
        return all != nullptr;
    }

    void on_item() noexcept { has_items_back_ = true; }

    /// This may destroy it. A call that has had no item may yet be sent to another replica.
    void on_end(const act::error& outcome) noexcept
    {
        credit_ = 0;
        is_read_ = false;
        if (has_items_back_) {
            writer_.close(outcome);
        }
    }

private:
    /// It goes with the session.
    std::weak_ptr<outgoing_streams> among_;
    std::uint64_t id_;
    item_writer& writer_;
    std::int64_t credit_ = 0;
    bool is_read_ = false;
    bool has_items_back_ = false;
};

void outgoing_streams::open(std::uint64_t id, item_writer& from)
{
    from.attach(std::make_unique<sink>(*this, id, from));
}

void outgoing_streams::take_credit(std::uint64_t id, std::uint64_t credit)
{
    if (const auto found = sinks_.find(id); found != sinks_.end()) {
        found->second->add_credit(credit);
    } else { // As a reply, so that a peer that asks and never reads is itself not read.
        static_cast<void>(session_.line().send_reply(
            [id](byte_buffer& out) { wire::write_notification(out, wire::input_end, id, false); }));
    }
}

void outgoing_streams::on_written()
{
    if (std::exchange(waits_for_queue_, false)) {
        for (const auto& entry : sinks_) {
            entry.second->add_credit(0);
        }
    }
}

void outgoing_streams::on_item(std::uint64_t id) noexcept
{
    if (const auto found = sinks_.find(id); found != sinks_.end()) {
        found->second->on_item();
    }
}

void outgoing_streams::on_reply(std::uint64_t id, const act::error& outcome) noexcept
{
    if (const auto found = sinks_.find(id); found != sinks_.end()) {
        found->second->on_end(outcome);
    }
}

void outgoing_streams::on_close() noexcept
{
    for (auto next = sinks_.begin(); next != sinks_.end();) {
        (next++)->second->on_end(errc::disconnected);
    }
}

} // namespace act::rpc::detail

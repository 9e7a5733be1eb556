#include <act/rpc/detail/item_reader.hpp>

#include <fmt/format.h>

namespace act::rpc::detail {

act::error call_has_ended()
{
    return explain(errc::failed_precondition, "the call of this stream has ended");
}

void item_reader::next(any_ticket waiting, deliver as_type)
{
    waiting.default_label("read a stream");
    if (waiting_ && !waiting_.stopped()) {
        std::move(waiting).fail(explain(errc::failed_precondition,
                                        "a stream takes one read at a time, and one is pending"));
        return;
    }
    waiting_ = std::move(waiting);
    deliver_ = as_type;
    if (!items_.empty()) {
        const value_view first = items_.front().view();
        held_ -= cost_of(first);
        hand_over(&first);
        items_.pop_front();
    } else if (outcome_) {
        hand_over(nullptr);
    } else {
        waiting_.on_cancel([this] { waiting_ = {}; });
    }
    if (on_demand && !outcome_) {
        on_demand();
    }
}

void item_reader::push(value_view item)
{
    if (outcome_) {
        return;
    }
    // A read that was cancelled may not have been told yet, and must not take the item with it.
    if (waiting_ && !waiting_.stopped()) {
        hand_over(&item);
    } else {
        items_.emplace_back(item);
        held_ += cost_of(item);
    }
}

void item_reader::end(const act::error& outcome) noexcept
{
    if (!outcome_) {
        outcome_ = outcome;
        hand_over(nullptr);
    }
}

void item_reader::abort(const act::error& reason) noexcept
{
    items_.clear();
    held_ = 0;
    outcome_ = reason;
    hand_over(nullptr);
}

void item_reader::hand_over(const value_view* item) noexcept
{
    any_ticket reading = std::move(waiting_);
    if (!reading) {
        return;
    }
    if (item == nullptr && outcome_ && *outcome_) {
        std::move(reading).fail(*outcome_);
        return;
    }
    try {
        deliver_(item, reading);
    } catch (const msgpack::type_error& wrong) {
        std::move(reading).fail(
            explain(misfit_, fmt::format("an item of the stream does not fit: {}", wrong.what())));
    } catch (...) {
        std::move(reading).fail(to_error(std::current_exception()));
    }
}

} // namespace act::rpc::detail

#include <act/rpc/detail/item_reader.hpp>
#include <act/rpc/detail/item_writer.hpp>

namespace act::rpc::detail {

void item_writer::write(ticket<void> written, payload item)
{
    written.default_label("write a stream");
    if (refusal_) {
        std::move(written).fail(refusal_);
        return;
    }
    if (waiting_.empty() && sink_ && sink_->has_room()) [[likely]] {
        std::move(written).fail(sink_->send(item), {});
        return;
    }
    byte_buffer packed;
    try {
        item.write(packed);
    } catch (...) {
        std::move(written).fail(to_error(std::current_exception()));
        return;
    }
    const auto place = waiting_.insert(waiting_.end(), {std::move(written), std::move(packed)});
    place->written.on_cancel([this, place] {
        waiting_.erase(place);
        on_room(); // The stream's end may have been waiting behind it.
    });
}

void item_writer::finish()
{
    if (!refusal_) {
        refusal_ = explain(errc::failed_precondition, "this stream was finished");
        must_finish_ = true;
        on_room();
    }
}

void item_writer::on_room()
{
    while (!waiting_.empty() && sink_ && sink_->has_room()) {
        waiting_write next = std::move(waiting_.front());
        waiting_.pop_front();
        next.written.on_cancel(nullptr);
        if (!next.written.stopped()) {
            const value_view item = value_view::trust(next.item.view());
            std::move(next.written).fail(sink_->send(payload::of(item)), {});
        }
    }
    if (must_finish_ && waiting_.empty() && sink_) {
        must_finish_ = !sink_->finish();
    }
}

void item_writer::close(const act::error& outcome) noexcept
{
    refusal_ = outcome ? outcome : call_has_ended();
    must_finish_ = false;
    sink_.reset();
    for (waiting_write& each : std::exchange(waiting_, {})) {
        each.written.on_cancel(nullptr);
        std::move(each.written).fail(refusal_);
    }
}

} // namespace act::rpc::detail

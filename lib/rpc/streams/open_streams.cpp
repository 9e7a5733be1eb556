// A caller's side of a call that has typed streams.

#include <act/rpc/peer.hpp>
#include <act/rpc/streams.hpp>

namespace act::rpc::detail {

/// What the copies of a caller's streams share. The call is cancelled when the last one goes.
class streaming_call {
public:
    streaming_call(const stream_ends& ends, token work) noexcept
        : input_{ends.input}, output_{ends.output}, work_{work}
    {
    }

    streaming_call(const streaming_call&) = delete;
    streaming_call& operator=(const streaming_call&) = delete;
    ~streaming_call() { input_->loop().cancel(work_); }

    void cancel() noexcept
    {
        input_->loop().cancel(work_);
        input_->abort(errc::cancelled);
        if (output_) {
            output_->close(errc::cancelled);
        }
    }

private:
    std::shared_ptr<item_reader> input_;
    std::shared_ptr<item_writer> output_;
    token work_;
};

void cancel_streams(streaming_call* call) noexcept
{
    if (call != nullptr) {
        call->cancel();
    }
}

namespace {

/// The call is paused while this much waits to be read, which in turn holds back its credit.
constexpr std::size_t max_unread_items = 128 << 10;

/// The handler of the call.
class stream_feeder {
public:
    stream_feeder(const stream_ends& ends, bool ends_with_result) noexcept
        : input_{ends.input}, output_{ends.output}, ends_with_result_{ends_with_result}
    {
    }

    stream_feeder(stream_feeder&&) noexcept = default;
    stream_feeder& operator=(stream_feeder&&) = delete;

    /// It gets no final event if its group is destroyed.
    ~stream_feeder() { end(errc::cancelled); }

    void operator()(const event<value>& next)
    {
        // A method that has a ticket ends its stream with one more value.
        if (!next.error && (next.more || ends_with_result_ || next.value != value{})) {
            input_->push(next.value.view());
        }
        if (!next.more) {
            end(next.error);
        } else if (input_->held() >= max_unread_items) {
            input_->loop().pause(next.token);
        }
    }

private:
    void end(const act::error& outcome) noexcept
    {
        if (const auto input = std::exchange(input_, nullptr)) {
            input->end(outcome);
        }
        if (const auto output = std::exchange(output_, nullptr)) {
            output->close(outcome);
        }
    }

    std::shared_ptr<item_reader> input_;
    std::shared_ptr<item_writer> output_;
    bool ends_with_result_;
};

} // namespace

stream_ends open_streams(const peer& to, any_ticket& opening, outgoing_request request,
                         streaming direction)
{
    const initiator& loop = to.loop();
    opening.default_label("open ", request.method);
    stream_ends ends;
    ends.input = std::make_shared<item_reader>(loop, errc::bad_result);
    if (direction != streaming::from_server) {
        ends.output = std::make_shared<item_writer>(loop);
    }
    ticket<value> work = loop.start<value>(stream_feeder{ends, direction == streaming::from_client},
                                           {.parent = opening.token(), .group = opening.group()});
    work.move_to_grandparent(); // `opening` ends at once, and could pass on no cancel.
    work.default_label("call ", request.method);
    ends.call = std::make_shared<streaming_call>(ends, work.token());
    ends.input->on_demand = [&input = *ends.input, call = work.token()] {
        if (input.held() <= max_unread_items / 2) {
            input.loop().resume(call);
        }
    };
    request.result = &typed_result_reader<value>::instance;
    request.items = ends.output.get();
    request.reads_items = direction != streaming::from_client;
    to.start(std::move(work), request);
    return ends;
}

} // namespace act::rpc::detail

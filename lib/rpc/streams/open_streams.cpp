// A caller's side of a call that has typed streams.

#include <act/rpc/peer.hpp>
#include <act/rpc/streams.hpp>

namespace act::rpc::detail {
namespace {

/// The call is paused while this much waits to be read, which in turn holds back its credit.
constexpr std::size_t max_unread_items = 128 << 10;

struct cancel_on_release {
    cancel_on_release(initiator of, token call) noexcept : loop{std::move(of)}, work{call} {}
    cancel_on_release(const cancel_on_release&) = delete;
    cancel_on_release& operator=(const cancel_on_release&) = delete;
    ~cancel_on_release() { loop.cancel(work); }

    initiator loop;
    token work;
};

struct stream_feeder {
    void operator()(const event<value>& next) const
    {
        // A method that has a ticket ends its stream with one more value.
        if (!next.error && (next.more || ends_with_result || next.value != value{})) {
            input->push(next.value.view());
        }
        if (!next.more) {
            input->end(next.error);
            if (output) {
                output->close(next.error);
            }
        } else if (input->held() >= max_unread_items) {
            input->loop().pause(next.token);
        }
    }

    std::shared_ptr<item_reader> input;
    std::shared_ptr<item_writer> output;
    bool ends_with_result;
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
    ticket<value> work = loop.start<value>(
        stream_feeder{ends.input, ends.output, direction == streaming::from_client},
        {.parent = opening.token()});
    work.default_label("call ", request.method);
    ends.call = std::make_shared<cancel_on_release>(loop, work.token());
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

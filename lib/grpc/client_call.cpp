#include "grpc/client_call.hpp"

#include "grpc/client_connection.hpp"

namespace act::grpc::detail {

/// It and its call each forget the other when they go.
class request_sink final : public rpc::detail::item_sink {
public:
    request_sink(client_call& of, rpc::detail::item_writer& from,
                 const outgoing_messages::rules& limits) noexcept
        : call{&of}, writer{from}, limits_{limits}
    {
        of.sink = this;
    }

    request_sink(const request_sink&) = delete;
    request_sink& operator=(const request_sink&) = delete;

    ~request_sink() override
    {
        if (call != nullptr) {
            call->sink = nullptr;
        }
    }

    [[nodiscard]] bool has_room() override
    {
        return is_open() && call->output.unsent().size() < stream::max_unsent;
    }

    act::error send(rpc::detail::payload item) override
    {
        try {
            call->output.trim(call->connection->spares());
            if (call->output.add(item, false, limits_, call->connection->spares()) ==
                outgoing_messages::added::nothing) {
                return act::explain(errc::unsupported,
                                    "a gRPC stream carries only protobuf messages");
            }
            call->has_streamed = true;
            call->connection->resume(*call);
            return writer.loop().success();
        } catch (...) {
            return to_error(std::current_exception());
        }
    }

    bool finish() override
    {
        if (is_open()) {
            call->has_streamed = call->has_output_ended = true;
            call->connection->resume(*call);
        }
        return is_open();
    }

    client_call* call;
    rpc::detail::item_writer& writer;

private:
    [[nodiscard]] bool is_open() const noexcept
    {
        return call != nullptr && call->caller && call->connection != nullptr && !call->closed_with;
    }

    outgoing_messages::rules limits_;
};

client_call::~client_call()
{
    if (sink != nullptr) {
        sink->call = nullptr;
    }
}

void client_call::take_items_of(rpc::detail::item_writer& writer,
                                const outgoing_messages::rules& limits)
{
    writer.attach(std::make_unique<request_sink>(*this, writer, limits));
}

void client_call::offer_room()
{
    if (sink != nullptr && (has_input_ended || closed_with)) {
        // The call itself ends only once its items have been read.
        sink->writer.close(status.is_there() && !status.is_ok() ? status.to_error() : act::error{});
    } else if (sink != nullptr && output.unsent().size() <= max_unsent / 2) {
        sink->writer.on_room();
    }
}

bool client_call::rewind() noexcept
{
    if (http_status != 0 || !output.rewind()) {
        return false;
    }
    id = 0;
    is_deferred = false;
    closed_with.reset();
    return true;
}

} // namespace act::grpc::detail

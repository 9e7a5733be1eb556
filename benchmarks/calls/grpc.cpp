// Unary gRPC calls through the asynchronous API: one completion queue and one thread on each side,
// and a record for each place in the window that is used again.

#include "calls/contenders.hpp"
#include "calls/grpc_server.hpp"
#include "calls/messages.hpp"
#include "harness/sides.hpp"

#include <cstdint>

namespace bench::calls {
namespace {

struct client_call {
    void start(grpc::CompletionQueue& queue, std::uint64_t call, std::string_view bytes)
    {
        number = call;
        request.mutable_data()->assign(bytes);
        reader.reset();
        context.emplace().set_deadline(std::chrono::system_clock::now() + deadline);
        reader = stub->AsyncCall(&*context, request, &queue);
        reader->Finish(&reply, &status, this);
    }

    protos::Echo::Stub* stub = nullptr;
    std::uint64_t number = 0;
    protos::Body request;
    protos::Body reply;
    grpc::Status status;
    std::optional<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientAsyncResponseReader<protos::Body>> reader;
};

void call_through_queue(const queue_server& server, const scenario& setup, window& calls)
{
    bytes_message message{setup.content == content::bytes ? setup.size : sizeof(payload)};
    std::vector<std::unique_ptr<protos::Echo::Stub>> stubs(setup.connections);
    std::ranges::generate(stubs, [&] { return server.connect(); });
    grpc::CompletionQueue queue;
    const auto start = [&](client_call& place) {
        const std::uint64_t number = calls.next_call();
        place.start(queue, number, message.request(number));
    };
    std::vector<client_call> places(calls.size());
    for (std::size_t place = 0; place < places.size(); ++place) {
        places[place].stub = stubs[place % stubs.size()].get();
        start(places[place]);
    }
    void* tag = nullptr;
    bool ok = false;
    while (!calls.drained() && queue.Next(&tag, &ok)) {
        auto& call = *static_cast<client_call*>(tag);
        check(ok && call.status.ok(), "a gRPC call failed");
        message.check_reply(call.number, call.reply.data());
        if (calls.finish(call.number)) {
            start(call);
        }
    }
}

} // namespace

void grpc_queue(const scenario& setup, window& calls)
{
    queue_server server{setup};
    run_sides([&] { server.serve(); }, [&] { call_through_queue(server, setup, calls); },
              [&] { server.stop(); });
}

} // namespace bench::calls

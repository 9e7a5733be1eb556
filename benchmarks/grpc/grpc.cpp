// gRPC's own library in the cases that are not unary calls, which are in calls/grpc.cpp.

#include "calls/grpc_server.hpp"
#include "calls/messages.hpp"
#include "grpc/contenders.hpp"
#include "harness/sides.hpp"

#include <deque>

namespace bench::calls {
namespace {

// With the hint, gRPC gathers small items into one write.
void serve_one_stream(queue_server& server, std::size_t size)
{
    grpc::ServerContext context;
    grpc::ServerAsyncWriter<protos::Body> writer{&context};
    protos::Body item;
    server.service.RequestRepeat(&context, &item, &writer, server.queue.get(), server.queue.get(),
                                 &writer);
    bytes_message numbered{size};
    void* tag = nullptr;
    bool is_ok = false;
    for (std::uint64_t count = 0; server.next(tag, is_ok); ++count) {
        if (is_ok) {
            item.mutable_data()->assign(numbered.request(count));
            // The first write carries the headers, and would never complete with the hint.
            writer.Write(item,
                         count == 0 ? grpc::WriteOptions{} : grpc::WriteOptions{}.set_buffer_hint(),
                         &writer);
        }
    }
    server.shut_down();
}

void read_one_stream(const queue_server& server, std::size_t size, trial& run)
{
    bytes_message expected{size};
    protos::Body item;
    item.mutable_data()->assign(expected.request(0));
    grpc::ClientContext context;
    const auto stub = server.connect();
    const auto items = stub->Repeat(&context, item);
    for (std::uint64_t count = 0; count == 0 || run.count(); ++count) {
        check(items->Read(&item), "a stream ended");
        expected.check_reply(count, item.data());
    }
    context.TryCancel();
}

void call_once(protos::Echo::Stub& stub)
{
    grpc::ClientContext context;
    protos::Body reply;
    check(stub.Call(&context, {}, &reply).ok(), "a gRPC call failed");
}

} // namespace

void grpc_stream(const scenario& setup, trial& run)
{
    queue_server server{setup};
    run_sides([&] { serve_one_stream(server, setup.size); },
              [&] { read_one_stream(server, setup.size, run); }, [&] { server.stop(); });
}

void grpc_server(const scenario& setup, const outside_client& client)
{
    queue_server server{setup};
    run_sides([&] { server.serve(); }, [&] { client(server.address()); }, [&] { server.stop(); });
}

double grpc_bytes_per_connection(std::size_t count)
{
    queue_server server{{}};
    double each = 0;
    const auto connect = [&] {
        std::deque<std::unique_ptr<protos::Echo::Stub>> stubs;
        const auto add = [&](std::size_t more) {
            for (; more != 0; --more) {
                call_once(*stubs.emplace_back(server.connect()));
            }
        };
        add(1);
        each = bytes_for_each(count, add);
    };
    run_sides([&] { server.serve(); }, connect, [&] { server.stop(); });
    return each;
}

double grpc_bytes_per_call(std::size_t count)
{
    struct unanswered_call {
        served_call served;
        grpc::ClientContext context;
        protos::Body reply;
        grpc::Status status;
        std::unique_ptr<grpc::ClientAsyncResponseReader<protos::Body>> reader;
    };
    queue_server server{{}};
    const auto stub = server.connect();
    std::deque<unanswered_call> calls;
    // Both ends use the server's queue, so that this one thread moves them.
    const auto add = [&](std::size_t more) {
        for (; more != 0; --more) {
            unanswered_call& call = calls.emplace_back();
            call.served.await(server.service, *server.queue);
            call.reader = stub->AsyncCall(&call.context, {}, server.queue.get());
            call.reader->Finish(&call.reply, &call.status, &call.status);
            void* tag = nullptr;
            bool is_ok = false;
            check(server.next(tag, is_ok) && tag == &call.served, "a gRPC call did not arrive");
        }
    };
    add(1);
    const double each = bytes_for_each(count, add);
    server.shut_down();
    return each;
}

} // namespace bench::calls

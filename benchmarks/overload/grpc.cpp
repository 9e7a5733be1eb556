// The server uses the callback API, which must not block, and so hands each call to a worker. That
// skips the calls that have expired or been cancelled. The client uses a completion queue.

#include "harness/check.hpp"
#include "overload/scenario.hpp"

#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <echo.grpc.pb.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace bench::overload {
namespace {

class burning_service final : public protos::Echo::CallbackService {
public:
    explicit burning_service(const scenario& setup) : setup_{&setup} {}

    grpc::ServerUnaryReactor* Call(grpc::CallbackServerContext* context,
                                   const protos::Body* request, protos::Body* reply) override
    {
        auto* reactor = context->DefaultReactor();
        asio::post(worker_, [=, this] {
            if (context->IsCancelled() || context->deadline() <= std::chrono::system_clock::now()) {
                reactor->Finish({grpc::StatusCode::DEADLINE_EXCEEDED, ""});
                return;
            }
            reply->set_data(std::to_string(setup_->burn(std::stoull(request->data()))));
            reactor->Finish(grpc::Status::OK);
        });
        return reactor;
    }

private:
    const scenario* setup_;
    asio::thread_pool worker_{1};
};

struct pending_call {
    std::uint64_t number = 0;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncResponseReader<protos::Body>> reader;
    protos::Body reply;
    grpc::Status status;
};

std::chrono::system_clock::time_point on_wall_clock(clock::time_point time)
{
    return std::chrono::system_clock::now() + (time - clock::now());
}

void call_grpc(const std::string& address, caller& calls)
{
    grpc::ChannelArguments settings;
    settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    settings.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    // Otherwise two clients in one process would share a connection.
    settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    protos::Echo::Stub stub{
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), settings)};
    grpc::CompletionQueue queue;

    const auto start = [&](std::uint64_t number, clock::time_point deadline) {
        auto* call = new pending_call; // The queue holds it, as a tag.
        call->number = number;
        call->context.set_deadline(on_wall_clock(deadline));
        protos::Body request;
        request.set_data(std::to_string(number));
        call->reader = stub.AsyncCall(&call->context, request, &queue);
        call->reader->Finish(&call->reply, &call->status, call);
    };
    calls.run(start, [&](clock::time_point until) {
        void* tag = nullptr;
        bool ok = false;
        while (queue.AsyncNext(&tag, &ok, on_wall_clock(until)) ==
               grpc::CompletionQueue::GOT_EVENT) {
            const std::unique_ptr<pending_call> call{static_cast<pending_call*>(tag)};
            const auto code = call->status.error_code();
            // The server's own timer for a deadline ends the call as cancelled.
            if (code == grpc::StatusCode::DEADLINE_EXCEEDED ||
                code == grpc::StatusCode::CANCELLED) {
                calls.finish(call->number, std::nullopt);
            } else {
                check(call->status.ok(), call->status.error_message().c_str());
                calls.finish(call->number, std::stoull(call->reply.data()));
            }
        }
    });
}

} // namespace

void grpc_with_worker(scenario& setup)
{
    const auto serve = [&](std::promise<std::string> address, std::stop_token stop) {
        burning_service service{setup};
        int port = 0;
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
        const auto server = builder.RegisterService(&service).BuildAndStart();
        check(server != nullptr, "gRPC cannot listen");
        address.set_value("127.0.0.1:" + std::to_string(port));
        const std::stop_callback on_stop{stop, [&] { server->Shutdown(); }};
        server->Wait();
    };
    setup.run(serve, call_grpc);
}

} // namespace bench::overload

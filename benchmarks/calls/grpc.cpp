// Unary gRPC calls through the asynchronous API: one completion queue and one thread on each side,
// and a record for each place in the window that is used again.

#include "calls/contenders.hpp"
#include "calls/messages.hpp"
#include "harness/check.hpp"
#include "harness/sides.hpp"

#include <echo.grpc.pb.h>
#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bench::calls {
namespace {

/// Takes a call, answers it, and waits for another.
class served_call {
public:
    void await(protos::Echo::AsyncService& service, grpc::ServerCompletionQueue& queue)
    {
        responder_.reset();
        responder_.emplace(&context_.emplace());
        service.RequestCall(&*context_, &body_, &*responder_, &queue, &queue, this);
    }

    /// Returns whether the event was the end of the reply.
    bool proceed()
    {
        replying_ = !replying_;
        if (replying_) {
            responder_->Finish(body_, grpc::Status::OK, this);
        }
        return !replying_;
    }

private:
    std::optional<grpc::ServerContext> context_;
    std::optional<grpc::ServerAsyncResponseWriter<protos::Body>> responder_;
    protos::Body body_;
    bool replying_ = false;
};

class queue_server {
public:
    explicit queue_server(std::size_t in_flight) : calls_(in_flight)
    {
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
        builder.RegisterService(&service_);
        queue_ = builder.AddCompletionQueue();
        server_ = builder.BuildAndStart();
        check(server_ != nullptr, "gRPC cannot listen");
    }

    [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

    void serve()
    {
        for (auto& call : calls_) {
            call.await(service_, *queue_);
        }
        void* tag = nullptr;
        bool ok = false;
        while (queue_->Next(&tag, &ok) && tag != &stop_) {
            if (auto& call = *static_cast<served_call*>(tag); call.proceed()) {
                call.await(service_, *queue_);
            }
        }
        server_->Shutdown(std::chrono::system_clock::now());
        queue_->Shutdown();
        while (queue_->Next(&tag, &ok)) {
        }
        calls_.clear();
    }

    /// Any thread.
    void stop() { stop_.Set(queue_.get(), std::chrono::system_clock::now(), &stop_); }

private:
    protos::Echo::AsyncService service_;
    std::unique_ptr<grpc::ServerCompletionQueue> queue_;
    std::unique_ptr<grpc::Server> server_;
    std::vector<served_call> calls_;
    grpc::Alarm stop_;
    int port_ = 0;
};

struct client_call {
    void start(protos::Echo::Stub& stub, grpc::CompletionQueue& queue, window& calls)
    {
        number = calls.next_call();
        const auto bytes = payload_of(number);
        request.set_data(bytes.data(), bytes.size());
        reader.reset();
        context.emplace().set_deadline(std::chrono::system_clock::now() + deadline);
        reader = stub.AsyncCall(&*context, request, &queue);
        reader->Finish(&reply, &status, this);
    }

    std::uint64_t number = 0;
    protos::Body request;
    protos::Body reply;
    grpc::Status status;
    std::optional<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientAsyncResponseReader<protos::Body>> reader;
};

void call_through_queue(const std::string& address, window& calls)
{
    grpc::ChannelArguments settings;
    settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // act never sends a call again either, and gRPC is faster for not having to be ready to.
    settings.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    protos::Echo::Stub stub{
        grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), settings)};
    grpc::CompletionQueue queue;
    std::vector<client_call> places(calls.size());
    for (auto& call : places) {
        call.start(stub, queue, calls);
    }
    void* tag = nullptr;
    bool ok = false;
    while (!calls.drained() && queue.Next(&tag, &ok)) {
        auto& call = *static_cast<client_call*>(tag);
        check(ok && call.status.ok(), "a gRPC call failed");
        small_message::check_encoded_reply(call.number, call.reply.data());
        if (calls.finish(call.number)) {
            call.start(stub, queue, calls);
        }
    }
}

} // namespace

void grpc_queue(const scenario& /*setup*/, window& calls)
{
    queue_server server{calls.size()};
    run_sides([&] { server.serve(); }, [&] { call_through_queue(server.address(), calls); },
              [&] { server.stop(); });
}

} // namespace bench::calls

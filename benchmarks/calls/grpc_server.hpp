// gRPC's asynchronous server: one completion queue on one thread, and a record for each call in
// flight that is used again.
#pragma once

#include "calls/scenario.hpp"
#include "calls/tls_contexts.hpp"
#include "harness/check.hpp"

#include <echo.grpc.pb.h>
#include <grpcpp/alarm.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace bench::calls {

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
    explicit queue_server(const scenario& setup) : calls_(setup.in_flight)
    {
        auto credentials = grpc::InsecureServerCredentials();
        if (setup.wire == wire::tls) {
            grpc::SslServerCredentialsOptions identity;
            identity.pem_key_cert_pairs = {{tls_.emplace().key_pem, tls_->certificate_pem}};
            credentials = grpc::SslServerCredentials(identity);
        }
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:0", credentials, &port_);
        builder.RegisterService(&service);
        queue = builder.AddCompletionQueue();
        server_ = builder.BuildAndStart();
        check(server_ != nullptr, "gRPC cannot listen");
    }

    queue_server(const queue_server&) = delete;
    queue_server& operator=(const queue_server&) = delete;

    ~queue_server() { shut_down(); }

    [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

    /// On a connection of its own.
    [[nodiscard]] std::unique_ptr<protos::Echo::Stub> connect() const
    {
        grpc::ChannelArguments settings;
        settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
        settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
        // gRPC is faster for not having to be ready to send a call again.
        settings.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
        auto credentials = grpc::InsecureChannelCredentials();
        if (tls_) {
            settings.SetSslTargetNameOverride(tls_contexts::server_name);
            credentials = grpc::SslCredentials({tls_->certificate_pem, "", ""});
        }
        return protos::Echo::NewStub(grpc::CreateCustomChannel(address(), credentials, settings));
    }

    /// False once `stop` has been called.
    bool next(void*& tag, bool& is_ok) { return queue->Next(&tag, &is_ok) && tag != &stop_; }

    void serve()
    {
        for (auto& call : calls_) {
            call.await(service, *queue);
        }
        void* tag = nullptr;
        for (bool is_ok = false; next(tag, is_ok);) {
            if (auto& call = *static_cast<served_call*>(tag); call.proceed()) {
                call.await(service, *queue);
            }
        }
    }

    /// Any thread.
    void stop() { stop_.Set(queue.get(), std::chrono::system_clock::now(), &stop_); }

    /// No event refers to a call after this.
    void shut_down()
    {
        server_->Shutdown(std::chrono::system_clock::now());
        queue->Shutdown();
        void* tag = nullptr;
        for (bool is_ok = false; queue->Next(&tag, &is_ok);) {
        }
    }

    protos::Echo::AsyncService service;
    std::unique_ptr<grpc::ServerCompletionQueue> queue;

private:
    std::optional<tls_contexts> tls_;
    std::unique_ptr<grpc::Server> server_;
    std::vector<served_call> calls_;
    grpc::Alarm stop_;
    int port_ = 0;
};

} // namespace bench::calls

// gRPC's interop tests on gRPC's own C++ library, with no code of act's.
//
//     grpc_peer server ADDRESS [CA CERTIFICATE KEY]
//     grpc_peer CASE   ADDRESS [CA CERTIFICATE KEY]
//
// It makes the calls that generated stubs would make. Those take several times as long to compile.

#include "grpc/testing/empty.pb.h"
#include "grpc/testing/messages.pb.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <source_location>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// gRPC exports this for its own interop programs, and installs no header for it.
std::uint32_t grpc_call_test_only_get_message_flags(grpc_call* call);

namespace {

using namespace grpc::testing;
using grpc::ClientContext;
using grpc::ServerContext;
using grpc::Status;
using grpc::StatusCode;
using grpc::internal::RpcMethod;
using InputRequest = StreamingInputCallRequest;
using InputResponse = StreamingInputCallResponse;
using OutputRequest = StreamingOutputCallRequest;
using OutputResponse = StreamingOutputCallResponse;
using channel_maker = std::function<std::shared_ptr<grpc::Channel>()>;

constexpr const char* empty_path = "/grpc.testing.TestService/EmptyCall";
constexpr const char* unary_path = "/grpc.testing.TestService/UnaryCall";
constexpr const char* input_path = "/grpc.testing.TestService/StreamingInputCall";
constexpr const char* output_path = "/grpc.testing.TestService/StreamingOutputCall";
constexpr const char* duplex_path = "/grpc.testing.TestService/FullDuplexCall";
constexpr const char* initial_key = "x-grpc-test-echo-initial";
constexpr const char* trailing_key = "x-grpc-test-echo-trailing-bin";

/// Of the message that was read last.
bool was_compressed(grpc_call* call)
{
    constexpr std::uint32_t compressed_now_or_before = 0xC000'0000;
    return (grpc_call_test_only_get_message_flags(call) & compressed_now_or_before) != 0;
}

grpc::WriteOptions compressed_if(bool is_wanted)
{
    grpc::WriteOptions options;
    return is_wanted ? options : options.set_no_compression();
}

std::string zeros(int size)
{
    return std::string(static_cast<std::size_t>(size), '\0'); // Braces would make two bytes.
}

template <class Message>
Message holding(int size)
{
    Message made;
    made.mutable_payload()->set_body(zeros(size));
    return made;
}

std::string value_in(const std::multimap<grpc::string_ref, grpc::string_ref>& all, const char* key)
{
    const auto found = all.find(key);
    return found == all.end() ? "" : std::string{found->second.begin(), found->second.end()};
}

// The server

void echo_metadata(ServerContext& context)
{
    if (const std::string value = value_in(context.client_metadata(), initial_key);
        !value.empty()) {
        context.AddInitialMetadata(initial_key, value);
    }
    if (const std::string value = value_in(context.client_metadata(), trailing_key);
        !value.empty()) {
        context.AddTrailingMetadata(trailing_key, value);
    }
}

Status status_of(const EchoStatus& wanted)
{
    return {static_cast<StatusCode>(wanted.code()), wanted.message(), wanted.SerializeAsString()};
}

class test_service : public grpc::Service {
public:
    test_service()
    {
        using namespace grpc::internal;
        add<RpcMethodHandler<test_service, Empty, Empty>>(empty_path, RpcMethod::NORMAL_RPC,
                                                          [](auto...) { return Status::OK; });
        add<RpcMethodHandler<test_service, SimpleRequest, SimpleResponse>>(
            unary_path, RpcMethod::NORMAL_RPC, &test_service::unary);
        add<ClientStreamingHandler<test_service, InputRequest, InputResponse>>(
            input_path, RpcMethod::CLIENT_STREAMING, &test_service::input);
        add<ServerStreamingHandler<test_service, OutputRequest, OutputResponse>>(
            output_path, RpcMethod::SERVER_STREAMING, &test_service::output);
        add<BidiStreamingHandler<test_service, OutputRequest, OutputResponse>>(
            duplex_path, RpcMethod::BIDI_STREAMING, &test_service::duplex);
    }

private:
    template <class Handler, class Function>
    void add(const char* path, RpcMethod::RpcType type, Function function)
    {
        AddMethod(new grpc::internal::RpcServiceMethod{path, type, new Handler{function, this}});
    }

    Status unary(ServerContext* context, const SimpleRequest* request, SimpleResponse* response)
    {
        echo_metadata(*context);
        if (request->response_status().code() != 0) {
            return status_of(request->response_status());
        }
        if (request->expect_compressed().value() && !was_compressed(context->c_call())) {
            return {StatusCode::INVALID_ARGUMENT, "not compressed"};
        }
        if (request->response_compressed().value()) {
            context->set_compression_level(GRPC_COMPRESS_LEVEL_HIGH);
        }
        *response = holding<SimpleResponse>(request->response_size());
        return Status::OK;
    }

    Status input(ServerContext* context, grpc::ServerReader<InputRequest>* in,
                 InputResponse* response)
    {
        for (InputRequest request; in->Read(&request);) {
            if (request.expect_compressed().value() != was_compressed(context->c_call())) {
                return {StatusCode::INVALID_ARGUMENT, "not compressed as it says"};
            }
            response->set_aggregated_payload_size(
                response->aggregated_payload_size() +
                static_cast<int>(request.payload().body().size()));
        }
        return Status::OK;
    }

    Status output(ServerContext* context, const OutputRequest* request,
                  grpc::ServerWriter<OutputResponse>* out)
    {
        context->set_compression_level(GRPC_COMPRESS_LEVEL_HIGH);
        for (const ResponseParameters& each : request->response_parameters()) {
            out->Write(holding<OutputResponse>(each.size()),
                       compressed_if(each.compressed().value()));
        }
        return Status::OK;
    }

    Status duplex(ServerContext* context,
                  grpc::ServerReaderWriter<OutputResponse, OutputRequest>* both)
    {
        echo_metadata(*context);
        for (OutputRequest request; both->Read(&request);) {
            if (request.response_status().code() != 0) {
                return status_of(request.response_status());
            }
            for (const ResponseParameters& each : request.response_parameters()) {
                both->Write(holding<OutputResponse>(each.size()));
            }
        }
        return Status::OK;
    }
};

void serve(const std::string& address, std::shared_ptr<grpc::ServerCredentials> credentials)
{
    test_service service;
    int port = 0;
    const auto server = grpc::ServerBuilder{}
                            .AddListeningPort(address, std::move(credentials), &port)
                            .RegisterService(&service)
                            .BuildAndStart();
    std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
    server->Wait();
}

// The client

void check(bool holds, const std::string& note = {},
           std::source_location where = std::source_location::current())
{
    if (!holds) {
        throw std::runtime_error{"line " + std::to_string(where.line()) + " failed. " + note};
    }
}

void check(const Status& got, StatusCode wanted = StatusCode::OK,
           std::source_location where = std::source_location::current())
{
    check(got.error_code() == wanted, std::to_string(got.error_code()) + ": " + got.error_message(),
          where);
}

/// One call of any kind.
struct call {
    template <class Request, class Response>
    Status unary(const char* path, const Request& request, Response& response)
    {
        using message = grpc::protobuf::MessageLite;
        return grpc::internal::BlockingUnaryCall<Request, Response, message, message>(
            channel.get(), {path, RpcMethod::NORMAL_RPC}, &context, request, &response);
    }

    Status empty(const char* path)
    {
        Empty nothing;
        return unary(path, Empty{}, nothing);
    }

    Status large(SimpleRequest request = {})
    {
        request.MergeFrom(holding<SimpleRequest>(271'828));
        request.set_response_size(314'159);
        SimpleResponse response;
        Status outcome = unary(unary_path, request, response);
        check(!outcome.ok() || response.payload().body() == zeros(314'159));
        return outcome;
    }

    auto input(InputResponse& response)
    {
        return std::unique_ptr<grpc::ClientWriter<InputRequest>>{
            grpc::internal::ClientWriterFactory<InputRequest>::Create(
                channel.get(), {input_path, RpcMethod::CLIENT_STREAMING}, &context, &response)};
    }

    void output(const std::vector<std::pair<int, bool>>& sizes_and_compression)
    {
        OutputRequest request;
        for (const auto& [size, is_compressed] : sizes_and_compression) {
            ResponseParameters& wanted = *request.add_response_parameters();
            wanted.set_size(size);
            wanted.mutable_compressed()->set_value(is_compressed);
        }
        const std::unique_ptr<grpc::ClientReader<OutputResponse>> in{
            grpc::internal::ClientReaderFactory<OutputResponse>::Create(
                channel.get(), {output_path, RpcMethod::SERVER_STREAMING}, &context, request)};
        OutputResponse response;
        for (const auto& [size, is_compressed] : sizes_and_compression) {
            check(in->Read(&response) && response.payload().body() == zeros(size));
            check(was_compressed(context.c_call()) == is_compressed);
        }
        check(!in->Read(&response));
        check(in->Finish());
    }

    grpc::ClientReaderWriter<OutputRequest, OutputResponse>& duplex()
    {
        if (!both) {
            both.reset(
                grpc::internal::ClientReaderWriterFactory<OutputRequest, OutputResponse>::Create(
                    channel.get(), {duplex_path, RpcMethod::BIDI_STREAMING}, &context));
        }
        return *both;
    }

    void take_turn(int size, int response_size)
    {
        auto request = holding<OutputRequest>(size);
        request.add_response_parameters()->set_size(response_size);
        OutputResponse response;
        check(duplex().Write(request) && duplex().Read(&response));
        check(response.payload().body() == zeros(response_size));
    }

    Status await_end()
    {
        OutputResponse response;
        check(!duplex().Read(&response));
        return duplex().Finish();
    }

    Status finish()
    {
        duplex().WritesDone();
        return await_end();
    }

    std::shared_ptr<grpc::Channel> channel;
    ClientContext context = {};
    std::unique_ptr<grpc::ClientReaderWriter<OutputRequest, OutputResponse>> both = {};
};

template <class Request>
Request asking_for_status(const std::string& text)
{
    Request request;
    request.mutable_response_status()->set_code(StatusCode::UNKNOWN);
    request.mutable_response_status()->set_message(text);
    return request;
}

void check_echoed(const Status& got, const std::string& text)
{
    check(got, StatusCode::UNKNOWN);
    check(got.error_message() == text, got.error_message());
}

void run_case(const std::string& name, const channel_maker& connect)
{
    call one{connect()};
    call other{one.channel};
    InputResponse total;
    if (name == "empty_unary") {
        check(one.empty(empty_path));
    } else if (name == "large_unary") {
        check(one.large());
    } else if (name == "client_compressed_unary") {
        SimpleRequest request;
        request.mutable_expect_compressed()->set_value(true);
        check(one.large(request), StatusCode::INVALID_ARGUMENT);
        other.context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
        check(other.large(request));
        request.mutable_expect_compressed()->set_value(false);
        check(call{one.channel}.large(request));
    } else if (name == "server_compressed_unary") {
        for (call* const each : {&one, &other}) {
            SimpleRequest request;
            request.mutable_response_compressed()->set_value(each == &one);
            check(each->large(request));
            check(was_compressed(each->context.c_call()) == (each == &one));
        }
    } else if (name == "client_streaming") {
        const auto out = one.input(total);
        for (const int size : {27'182, 8, 1828, 45'904}) {
            check(out->Write(holding<InputRequest>(size)));
        }
        out->WritesDone();
        check(out->Finish());
        check(total.aggregated_payload_size() == 74'922);
    } else if (name == "client_compressed_streaming") {
        auto compressed = holding<InputRequest>(27'182);
        compressed.mutable_expect_compressed()->set_value(true);
        const auto probe = one.input(total);
        probe->Write(compressed);
        check(probe->Finish(), StatusCode::INVALID_ARGUMENT);
        other.context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
        const auto out = other.input(total);
        check(out->Write(compressed));
        check(out->Write(holding<InputRequest>(45'904), compressed_if(false)));
        out->WritesDone();
        check(out->Finish());
        check(total.aggregated_payload_size() == 73'086);
    } else if (name == "server_streaming") {
        one.output({{31'415, false}, {9, false}, {2653, false}, {58'979, false}});
    } else if (name == "server_compressed_streaming") {
        one.output({{31'415, true}, {92'653, false}});
    } else if (name == "ping_pong") {
        one.take_turn(27'182, 31'415);
        one.take_turn(8, 9);
        one.take_turn(1828, 2653);
        one.take_turn(45'904, 58'979);
        check(one.finish());
    } else if (name == "empty_stream") {
        check(one.finish());
    } else if (name == "custom_metadata") {
        for (call* const each : {&one, &other}) {
            each->context.AddMetadata(initial_key, "test_initial_metadata_value");
            each->context.AddMetadata(trailing_key, "\xab\xab\xab");
        }
        check(one.large());
        other.take_turn(271'828, 314'159);
        check(other.finish());
        for (const call* const each : {&one, &other}) {
            check(value_in(each->context.GetServerInitialMetadata(), initial_key) ==
                  "test_initial_metadata_value");
            check(value_in(each->context.GetServerTrailingMetadata(), trailing_key) ==
                  "\xab\xab\xab");
        }
    } else if (name == "status_code_and_message") {
        const std::string text = "test status message";
        check_echoed(one.large(asking_for_status<SimpleRequest>(text)), text);
        other.duplex().Write(asking_for_status<OutputRequest>(text));
        check_echoed(other.finish(), text);
    } else if (name == "special_status_message") {
        const std::string text = "\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n";
        check_echoed(one.large(asking_for_status<SimpleRequest>(text)), text);
    } else if (name == "status_details") {
        const auto request = asking_for_status<SimpleRequest>("why");
        check(one.large(request).error_details() == request.response_status().SerializeAsString());
    } else if (name == "unimplemented_method") {
        check(one.empty("/grpc.testing.TestService/UnimplementedCall"), StatusCode::UNIMPLEMENTED);
    } else if (name == "unimplemented_service") {
        check(one.empty("/grpc.testing.UnimplementedService/UnimplementedCall"),
              StatusCode::UNIMPLEMENTED);
    } else if (name == "cancel_after_begin") {
        const auto out = one.input(total);
        one.context.TryCancel();
        check(out->Finish(), StatusCode::CANCELLED);
    } else if (name == "cancel_after_first_response") {
        one.take_turn(27'182, 31'415);
        one.context.TryCancel();
        check(one.await_end(), StatusCode::CANCELLED);
    } else if (name == "timeout_on_sleeping_server") {
        one.context.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds{1});
        one.duplex().Write(holding<OutputRequest>(27'182));
        check(one.await_end(), StatusCode::DEADLINE_EXCEEDED);
    } else if (name == "rpc_soak" || name == "channel_soak") {
        for (int done = 0; done < 10; ++done) {
            check(call{name == "rpc_soak" ? one.channel : connect()}.large());
        }
    } else {
        throw std::invalid_argument{"there is no such case"};
    }
}

std::string contents_of(const std::string& path)
{
    std::ostringstream text;
    text << std::ifstream{path}.rdbuf();
    return text.str();
}

void run(const std::vector<std::string>& words)
{
    auto serving = grpc::InsecureServerCredentials();
    auto calling = grpc::InsecureChannelCredentials();
    if (words.size() > 2) {
        const std::string authority = contents_of(words.at(2));
        const std::string certificate = contents_of(words.at(3));
        const std::string key = contents_of(words.at(4));
        grpc::SslServerCredentialsOptions strict{
            GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY};
        strict.pem_root_certs = authority;
        strict.pem_key_cert_pairs.push_back({key, certificate});
        serving = grpc::SslServerCredentials(strict);
        calling = grpc::SslCredentials({authority, key, certificate});
    }
    if (words.at(0) == "server") {
        serve(words.at(1), serving);
        return;
    }
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1); // Or channels share a connection.
    run_case(words.at(0),
             [&] { return grpc::CreateCustomChannel("ipv4:" + words.at(1), calling, arguments); });
}

} // namespace

int main(int argc, char** argv)
{
    try {
        run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}

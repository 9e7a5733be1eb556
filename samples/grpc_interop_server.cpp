// Serves grpc.testing.TestService, as gRPC's interop test descriptions define it, with health
// checking and reflection.

#include "grpc/testing/test.act.hpp"
#include "support/serving.hpp"
#include "support/tls_flags.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace {

using namespace grpc::testing;
using act::grpc::envelope;
using act::rpc::request;
using act::rpc::stream_reader;
using act::rpc::stream_writer;

// The tests choose compression for each message, so most methods take and give envelopes. Those
// are bound by name.
using response_writer = stream_writer<envelope<StreamingOutputCallResponse>>;

constexpr int max_response_size = 16 << 20;

void echo_metadata(const request& call)
{
    constexpr std::string_view initial = "x-grpc-test-echo-initial";
    constexpr std::string_view trailing = "x-grpc-test-echo-trailing-bin";
    if (const std::optional<std::string> value = call.metadata.get(initial)) {
        act::grpc::send_initial_metadata(call, {{initial, *value}});
    }
    if (const std::optional<std::string> value = call.metadata.get(trailing)) {
        call.set_reply_metadata(trailing, *value);
    }
}

/// It is also the error's details, since it has the first two fields of `google.rpc.Status`.
void echo_status(const EchoStatus& wanted)
{
    if (wanted.code() == 0) {
        return;
    }
    if (wanted.code() < 0 || wanted.code() > static_cast<int>(act::grpc::status::unauthenticated)) {
        throw act::explain(act::errc::bad_arguments, "there is no such status code");
    }
    const auto code = static_cast<act::grpc::status>(wanted.code());
    throw act::rpc::with_details(act::grpc::explain(code, wanted.message()),
                                 act::rpc::value::of(wanted));
}

template <class Request>
void check_compression(const envelope<Request>& received)
{
    if (received.message.expect_compressed().value() && !received.is_compressed) {
        throw act::explain(act::errc::bad_arguments, "the request was to be compressed");
    }
}

template <class Response>
envelope<Response> response_of(PayloadType type, int size, const BoolValue& compressed)
{
    if (type != COMPRESSABLE || size < 0 || size > max_response_size) {
        throw act::explain(act::errc::bad_arguments, "no response has that type and size");
    }
    envelope<Response> response{.message = {}, .is_compressed = compressed.value()};
    response.message.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(size));
    return response;
}

envelope<SimpleResponse> unary_call(const request& call, const envelope<SimpleRequest>& received)
{
    const SimpleRequest& wanted = received.message;
    echo_metadata(call);
    echo_status(wanted.response_status());
    check_compression(received);
    auto response = response_of<SimpleResponse>(wanted.response_type(), wanted.response_size(),
                                                wanted.response_compressed());
    if (wanted.fill_username()) {
        response.message.set_username(
            call.caller().certificate().value_or(act::certificate{}).common_name);
    }
    return response;
}

asio::awaitable<StreamingInputCallResponse>
add_sizes(const request& call, stream_reader<envelope<StreamingInputCallRequest>> in)
{
    echo_metadata(call);
    std::size_t total = 0;
    while (const auto next = co_await in.async_next()) {
        check_compression(*next);
        total += next->message.payload().body().size();
    }
    StreamingInputCallResponse response;
    response.set_aggregated_payload_size(static_cast<int>(total));
    co_return response;
}

asio::awaitable<void> respond(act::timer_service& timers, const StreamingOutputCallRequest& wanted,
                              const response_writer& out)
{
    echo_status(wanted.response_status());
    for (const ResponseParameters& each : wanted.response_parameters()) {
        if (each.interval_us() > 0) {
            co_await timers.async_wait(std::chrono::microseconds{each.interval_us()});
        }
        const auto response = response_of<StreamingOutputCallResponse>(
            wanted.response_type(), each.size(), each.compressed());
        co_await out.async_write(response);
    }
}

void bind_test_service(act::rpc::server& server, act::timer_service& timers)
{
    server.bind(TestService::EmptyCall, [](const request& call, const Empty& nothing) {
        echo_metadata(call);
        return nothing;
    });
    server.bind(std::string{TestService::UnaryCall.name()}, unary_call);
    server.bind(std::string{TestService::StreamingInputCall.name()}, add_sizes);
    server.bind(std::string{TestService::StreamingOutputCall.name()},
                [&timers](const request& call, response_writer out,
                          StreamingOutputCallRequest wanted) -> asio::awaitable<void> {
                    echo_metadata(call);
                    co_await respond(timers, wanted, out);
                });
    server.bind(std::string{TestService::FullDuplexCall.name()},
                [&timers](const request& call, stream_reader<StreamingOutputCallRequest> in,
                          response_writer out) -> asio::awaitable<void> {
                    echo_metadata(call);
                    while (const auto wanted = co_await in.async_next()) {
                        co_await respond(timers, *wanted, out);
                    }
                });
}

void run(const act::endpoint& where, const act::tls& tls)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::timer_service timers{loop};
    act::rpc::server server{loop, act::grpc::speaking({.channel = {.tls = tls}})};
    bind_test_service(server, timers);
    act::grpc::enable_reflection(server);
    const act::grpc::health health{server};
    health.set_serving("grpc.testing.TestService", true);
    sample::serve(io, loop, server.listen(where), [&](act::ticket<void> drained) {
        health.shut_down();
        server.drain(std::move(drained));
    });
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"grpc_interop_server", "Serves gRPC's interop tests."};
    sample::listen_flags listen;
    sample::server_tls_flags tls;
    return tls.add_to(listen.add_to(flags)).run(argc, argv, [&] {
        run(listen.where(), tls.load());
    });
}

// Runs one case of gRPC's interop test descriptions against a server of grpc.testing.TestService.

#include "grpc/testing/test.act.hpp"
#include "support/command_line.hpp"
#include "support/tls_flags.hpp"

#include <act/act.hpp>

#include <asio/io_context.hpp>
#include <asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace grpc::testing;
using act::grpc::envelope;
using act::grpc::status;
using act::rpc::method;
using act::rpc::stream;
using step = asio::awaitable<void>;

// The same methods, declared with envelopes for the cases that choose or check compression.
constexpr method<envelope<SimpleResponse>(envelope<SimpleRequest>)> unary_call{
    TestService::UnaryCall.name()};
constexpr method<StreamingInputCallResponse(stream<envelope<StreamingInputCallRequest>>)>
    input_call{TestService::StreamingInputCall.name()};
constexpr method<stream<envelope<StreamingOutputCallResponse>>(StreamingOutputCallRequest)>
    output_call{TestService::StreamingOutputCall.name()};

constexpr int large_request_size = 271'828;
constexpr int large_response_size = 314'159;
constexpr std::array request_sizes{27'182, 8, 1828, 45'904};
constexpr std::array response_sizes{31'415, 9, 2653, 58'979};

struct settings {
    std::string server;
    std::string test_case;
    act::rpc::options options;
    unsigned soak_iterations = 10;
    int soak_response_size = large_response_size;
    unsigned callers = 1;
};

struct session {
    act::proactor& loop;
    const settings& chosen;
    act::rpc::client client{loop, chosen.server, chosen.options};
};

// Checks

void expect(bool holds, std::string_view what)
{
    if (!holds) {
        throw act::explain(act::errc::failed, fmt::format("expected {}", what));
    }
}

void expect_zeros(const Payload& received, int size)
{
    expect(received.body() == std::string(static_cast<std::size_t>(size), '\0'),
           fmt::format("{} bytes of zeros, and got {} bytes", size, received.body().size()));
}

asio::awaitable<act::error> expect_status(status wanted, step attempt)
{
    act::error outcome;
    try {
        co_await std::move(attempt);
    } catch (const act::system_error& failure) {
        outcome = failure;
    }
    const status got = act::grpc::status_of(outcome);
    expect(got == wanted, fmt::format("status {}, and got {}: {}", static_cast<int>(wanted),
                                      static_cast<int>(got), outcome.message()));
    co_return outcome;
}

template <class Reader>
step expect_end(Reader in)
{
    const auto next = co_await in.async_next();
    expect(!next, "no more responses");
}

// Requests

template <class Request>
Request request_of(int size)
{
    Request request;
    request.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(size));
    return request;
}

envelope<SimpleRequest> large_request()
{
    envelope<SimpleRequest> request{request_of<SimpleRequest>(large_request_size)};
    request.message.set_response_size(large_response_size);
    return request;
}

StreamingOutputCallRequest duplex_request(int size, int response_size)
{
    auto request = request_of<StreamingOutputCallRequest>(size);
    request.add_response_parameters()->set_size(response_size);
    return request;
}

template <class Request>
Request asking_for_status(std::string_view text)
{
    Request request;
    request.mutable_response_status()->set_code(static_cast<int>(status::unknown));
    request.mutable_response_status()->set_message(std::string{text});
    return request;
}

/// `is_claimed` is what the request tells the server to expect.
template <class Request>
envelope<Request> with_compression(envelope<Request> request, bool is_claimed, bool is_compressed)
{
    request.message.mutable_expect_compressed()->set_value(is_claimed);
    request.is_compressed = is_compressed;
    return request;
}

envelope<StreamingInputCallRequest> input_request(int size)
{
    return {request_of<StreamingInputCallRequest>(size)};
}

// Calls that check their responses

step call_unary(act::rpc::peer server, envelope<SimpleRequest> request)
{
    const envelope<SimpleResponse> response = co_await server.async_call(unary_call, request);
    expect_zeros(response.message.payload(), request.message.response_size());
    if (request.message.has_response_compressed()) {
        expect(response.is_compressed == request.message.response_compressed().value(),
               "the compression that was asked for");
    }
}

step call_empty(act::rpc::peer server, method<Empty(Empty)> called)
{
    const Empty nothing;
    co_await server.async_call(called, nothing);
}

step send_all(act::rpc::peer server, std::vector<envelope<StreamingInputCallRequest>> requests)
{
    const auto out = co_await server.async_call(input_call);
    int total = 0;
    for (const auto& request : requests) {
        co_await out.async_write(request);
        total += static_cast<int>(request.message.payload().body().size());
    }
    const StreamingInputCallResponse response = co_await out.async_finish();
    expect(response.aggregated_payload_size() == total, fmt::format("a total of {}", total));
}

step receive_all(act::rpc::peer server, StreamingOutputCallRequest request)
{
    const auto in = co_await server.async_call(output_call, request);
    for (const ResponseParameters& wanted : request.response_parameters()) {
        const auto response = co_await in.async_next();
        expect(response.has_value(), "another response");
        expect_zeros(response->message.payload(), wanted.size());
        expect(!wanted.has_compressed() || response->is_compressed == wanted.compressed().value(),
               "the compression that was asked for");
    }
    co_await expect_end(in);
}

using conversation = act::rpc::duplex<StreamingOutputCallRequest, StreamingOutputCallResponse>;

step take_turn(conversation both, StreamingOutputCallRequest request)
{
    co_await both.async_write(request);
    for (const ResponseParameters& wanted : request.response_parameters()) {
        const auto response = co_await both.async_next();
        expect(response.has_value(), "another response");
        expect_zeros(response->payload(), wanted.size());
    }
}

step converse(act::rpc::peer server, std::vector<StreamingOutputCallRequest> requests)
{
    const conversation both = co_await server.async_call(TestService::FullDuplexCall);
    for (const StreamingOutputCallRequest& request : requests) {
        co_await take_turn(both, request);
    }
    both.finish();
    co_await expect_end(both);
}

// The cases

step empty_unary(session& with)
{
    return call_empty(with.client, TestService::EmptyCall);
}

step large_unary(session& with)
{
    return call_unary(with.client, large_request());
}

step client_compressed_unary(session& with)
{
    const auto send = [&](bool is_claimed, bool is_compressed) {
        return call_unary(with.client,
                          with_compression(large_request(), is_claimed, is_compressed));
    };
    co_await expect_status(status::invalid_argument, send(true, false));
    co_await send(true, true);
    co_await send(false, false);
}

step server_compressed_unary(session& with)
{
    envelope<SimpleRequest> request = large_request();
    for (const bool is_compressed : {true, false}) {
        request.message.mutable_response_compressed()->set_value(is_compressed);
        co_await call_unary(with.client, request);
    }
}

step client_streaming(session& with)
{
    std::vector<envelope<StreamingInputCallRequest>> requests(request_sizes.size());
    std::ranges::transform(request_sizes, requests.begin(), input_request);
    return send_all(with.client, requests);
}

step client_compressed_streaming(session& with)
{
    const std::vector probe{with_compression(input_request(27'182), true, false)};
    co_await expect_status(status::invalid_argument, send_all(with.client, probe));
    const std::vector mixed{with_compression(input_request(27'182), true, true),
                            with_compression(input_request(45'904), false, false)};
    co_await send_all(with.client, mixed);
}

step server_streaming(session& with)
{
    StreamingOutputCallRequest request;
    for (const int size : response_sizes) {
        request.add_response_parameters()->set_size(size);
    }
    return receive_all(with.client, request);
}

step server_compressed_streaming(session& with)
{
    StreamingOutputCallRequest request;
    for (const auto& [size, is_compressed] : {std::pair{31'415, true}, std::pair{92'653, false}}) {
        ResponseParameters& wanted = *request.add_response_parameters();
        wanted.set_size(size);
        wanted.mutable_compressed()->set_value(is_compressed);
    }
    return receive_all(with.client, request);
}

step ping_pong(session& with)
{
    std::vector<StreamingOutputCallRequest> requests(request_sizes.size());
    std::ranges::transform(request_sizes, response_sizes, requests.begin(), duplex_request);
    return converse(with.client, requests);
}

step empty_stream(session& with)
{
    return converse(with.client, {});
}

step custom_metadata(session& with)
{
    const act::rpc::metadata sent{{"x-grpc-test-echo-initial", "test_initial_metadata_value"},
                                  {"x-grpc-test-echo-trailing-bin", "\xab\xab\xab"}};
    const std::vector turn{duplex_request(large_request_size, large_response_size)};
    for (const bool is_unary : {true, false}) {
        const act::rpc::reply_metadata received;
        const act::rpc::peer server = with.client.with(sent).with(received);
        step call = is_unary ? call_unary(server, large_request()) : converse(server, turn);
        co_await std::move(call);
        for (const auto& [key, value] : sent) {
            expect(received->get(key) == value, key + " in the reply's metadata");
        }
    }
}

step expect_echoed(std::string_view text, step attempt)
{
    const act::error error = co_await expect_status(status::unknown, std::move(attempt));
    expect(error.message() == text, fmt::format("{:?}, and got {:?}", text, error.message()));
}

step call_for_status(session& with, std::string_view text)
{
    return call_unary(with.client, {asking_for_status<SimpleRequest>(text)});
}

step status_code_and_message(session& with)
{
    constexpr std::string_view text = "test status message";
    co_await expect_echoed(text, call_for_status(with, text));
    const std::vector turn{asking_for_status<StreamingOutputCallRequest>(text)};
    co_await expect_echoed(text, converse(with.client, turn));
}

step special_status_message(session& with)
{
    constexpr std::string_view text =
        "\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n";
    return expect_echoed(text, call_for_status(with, text));
}

/// Not one of gRPC's cases. It needs a server that also sends the status as the error's details.
step status_details(session& with)
{
    const act::error error = co_await expect_status(status::unknown, call_for_status(with, "why"));
    expect(act::rpc::details_of(error).as<EchoStatus>().message() == "why", "the details");
}

step unimplemented_method(session& with)
{
    co_await expect_status(status::unimplemented,
                           call_empty(with.client, TestService::UnimplementedCall));
}

step unimplemented_service(session& with)
{
    co_await expect_status(status::unimplemented,
                           call_empty(with.client, UnimplementedService::UnimplementedCall));
}

step cancel_after_begin(session& with)
{
    const auto out = co_await with.client.async_call(input_call);
    out.cancel();
    const auto finish = [&]() -> step { co_await out.async_finish(); };
    co_await expect_status(status::cancelled, finish());
}

step cancel_after_first_response(session& with)
{
    const conversation both = co_await with.client.async_call(TestService::FullDuplexCall);
    co_await take_turn(both, duplex_request(request_sizes[0], response_sizes[0]));
    both.cancel();
    co_await expect_status(status::cancelled, expect_end(both));
}

step timeout_on_sleeping_server(session& with)
{
    const auto briefly =
        with.loop.with({.timeout = std::chrono::milliseconds{1}}, asio::use_awaitable);
    const auto wait = [&]() -> step {
        const conversation both =
            co_await with.client.async_call(TestService::FullDuplexCall, briefly);
        co_await take_turn(both, request_of<StreamingOutputCallRequest>(request_sizes[0]));
        co_await expect_end(both);
    };
    co_await expect_status(status::deadline_exceeded, wait());
}

step soak_once(session& with)
{
    envelope<SimpleRequest> request = large_request();
    request.message.set_response_size(with.chosen.soak_response_size);
    return call_unary(with.client, request);
}

step rpc_soak(session& with)
{
    for (unsigned done = 0; done < with.chosen.soak_iterations; ++done) {
        co_await soak_once(with);
    }
}

step channel_soak(session& with)
{
    for (unsigned done = 0; done < with.chosen.soak_iterations; ++done) {
        session fresh{with.loop, with.chosen};
        co_await soak_once(fresh);
    }
}

const std::map<std::string_view, step (*)(session&)> cases{
    {"cancel_after_begin", cancel_after_begin},
    {"cancel_after_first_response", cancel_after_first_response},
    {"channel_soak", channel_soak},
    {"client_compressed_streaming", client_compressed_streaming},
    {"client_compressed_unary", client_compressed_unary},
    {"client_streaming", client_streaming},
    {"custom_metadata", custom_metadata},
    {"empty_stream", empty_stream},
    {"empty_unary", empty_unary},
    {"large_unary", large_unary},
    {"ping_pong", ping_pong},
    {"rpc_soak", rpc_soak},
    {"server_compressed_streaming", server_compressed_streaming},
    {"server_compressed_unary", server_compressed_unary},
    {"server_streaming", server_streaming},
    {"special_status_message", special_status_message},
    {"status_code_and_message", status_code_and_message},
    {"status_details", status_details},
    {"timeout_on_sleeping_server", timeout_on_sleeping_server},
    {"unimplemented_method", unimplemented_method},
    {"unimplemented_service", unimplemented_service},
};

void run(settings chosen, const act::tls& tls)
{
    const auto found = cases.find(chosen.test_case);
    if (found == cases.end()) {
        std::string names;
        for (const auto& each : cases) {
            names += fmt::format(" {}", each.first);
        }
        throw std::invalid_argument{"the test cases are:" + names};
    }
    const bool gzip = chosen.test_case.starts_with("client_compressed");
    chosen.options = act::grpc::speaking({.channel = {.tls = tls}}, {.gzip = gzip});

    asio::io_context io{1};
    act::proactor loop{io};
    session with{loop, chosen};
    std::vector<std::future<void>> callers(chosen.callers);
    for (std::future<void>& caller : callers) {
        caller = act::spawn(loop, {}, found->second(with), asio::use_future);
    }
    io.run();
    for (std::future<void>& caller : callers) {
        caller.get();
    }
    fmt::print("{} passed\n", chosen.test_case);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"grpc_interop_client", "Runs one of gRPC's interop tests."};
    settings chosen;
    sample::client_tls_flags tls;
    flags.required("server", "HOST:PORT", chosen.server)
        .required("test-case", "Its name, such as large_unary", chosen.test_case)
        .option("soak-iterations", "Calls that a soak makes", chosen.soak_iterations, 1)
        .option("soak-response-size", "Bytes in each of its responses", chosen.soak_response_size)
        .option("callers", "Copies of the case to run at once, on one client", chosen.callers, 1,
                10'000);
    return tls.add_to(flags).run(argc, argv, [&] { run(chosen, tls.load()); });
}

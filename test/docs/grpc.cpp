#include "context.hpp"
#include "greeter.act.hpp"

namespace manual::grpc_page {

constexpr act::rpc::method<act::rpc::stream<hello::Reply>(act::rpc::stream<hello::Request>)> Chat{
    "hello.Greeter/Chat"};

extern hello::Request request;
extern hello::Reply reply;

void show_readme()
{
#include "readme/act_3.inc"
}

coroutine show_streams()
{
#include "grpc/streams.inc"
}

void show_errors()
{
#include "grpc/errors.inc"
#include "grpc/errors_2.inc"
}

coroutine show_metadata()
{
#include "grpc/metadata.inc"
}

void show_options()
{
#include "grpc/compression.inc"
#include "grpc/tls.inc"
}

coroutine show_health()
{
#include "grpc/health_and_reflection.inc"
}

} // namespace manual::grpc_page

// The smallest gRPC server. Try it with:
//
//     grpcurl -plaintext -d '{"name": "Ada"}' HOST:PORT hello.Greeter/SayHello

#include "greeter.act.hpp"
#include "support/serving.hpp"

namespace {

void run(const act::endpoint& where)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::rpc::server server{loop, act::grpc::speaking()};
    server.bind(hello::Greeter::SayHello, [](const hello::Request& request) {
        hello::Reply reply;
        reply.set_text("Hello, " + request.name());
        return reply;
    });
    act::grpc::enable_reflection(server);
    sample::serve(io, loop, server, where);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"grpc_greeter", "Greets its gRPC callers."};
    sample::listen_flags listen;
    return listen.add_to(flags).run(argc, argv, [&] { run(listen.where()); });
}

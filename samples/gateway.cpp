// Forwards any MessagePack-RPC call, as one link of a chain of tokens.

#include "support/serving.hpp"

#include <act/rpc.hpp>

#include <string>

namespace {

using act::rpc::value;

void run(const act::endpoint& where, const act::endpoint& upstream_address,
         const sample::inspect_flags& outputs)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::rpc::client upstream{loop, upstream_address};
    act::rpc::server server{loop};

    // The call upstream is a child of the call being served. It has the time that is left, it is
    // cancelled with its parent, and its outcome is the reply.
    server.bind_any([&](act::ticket<value> call, const act::rpc::request& request) {
        if (request.is_notification()) {
            std::move(call).fail(upstream.notify(request.method, request.params), {});
        } else {
            upstream.async_call<value>(request.method, request.params,
                                       act::on_behalf_of(loop, std::move(call)));
        }
    });

    upstream.on_close([](const act::rpc::peer& /*lost*/, act::error reason) {
        if (reason != act::errc::shut_down) {
            fmt::print(stderr, "upstream: {}\n", reason.message());
        }
    });
    sample::serve(io, loop, server, where, outputs);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"gateway", "Forwards any call to another server."};
    sample::listen_flags listen;
    sample::inspect_flags outputs;
    outputs.add_to(flags);
    std::string upstream;
    return listen.add_to(flags)
        .required("upstream", "HOST:PORT of the server to forward to", upstream)
        .run(argc, argv, [&] { run(listen.where(), upstream, outputs); });
}

// A gRPC front door for the sample `orders`, with the same logic and interceptors. A call's
// deadline and cancel go on to the catalogue, over MessagePack-RPC, and to Redis.

#include "../orders/serving.hpp"
#include "orders.act.hpp"
#include "support/serving.hpp"

namespace {

namespace v1 = orders::v1;

v1::Order to_message(const orders::order& placed)
{
    v1::Order message;
    message.set_id(placed.id);
    message.set_item(placed.item);
    message.set_quantity(placed.quantity);
    message.set_cents(placed.cents);
    return message;
}

void bind_orders(act::rpc::server& server, orders::shop& at)
{
    server.forward_metadata("request-id");
    server.bind(v1::Orders::Place,
                [&at](const act::rpc::request& call,
                      v1::PlaceRequest wanted) -> asio::awaitable<v1::Order> {
                    const std::string user = call.metadata.get("user").value();
                    co_return to_message(
                        co_await orders::place(at, user, wanted.item(), wanted.quantity()));
                });
    server.bind(v1::Orders::History,
                [&at](const act::rpc::request& call, act::rpc::stream_writer<v1::Order> out,
                      v1::HistoryRequest /*request*/) -> asio::awaitable<void> {
                    const std::string user = call.metadata.get("user").value();
                    for (std::size_t sent = 0;;) {
                        const auto page = co_await orders::orders_of(at, user, sent);
                        if (page.empty()) {
                            co_return;
                        }
                        for (const orders::order& each : page) {
                            co_await out.async_write(to_message(each));
                        }
                        sent += page.size();
                    }
                });
}

void run(const act::endpoint& where, const act::endpoint& redis,
         const std::vector<std::string>& catalogues)
{
    asio::io_context io;
    act::proactor loop{io};
    orders::shop shop{loop, redis, {catalogues.begin(), catalogues.end()}};
    act::rpc::server server{loop, act::grpc::speaking()};
    orders::log_access(server, loop,
                       [](const std::string& line) { fmt::print(stderr, "{}\n", line); });
    orders::authenticate(server, shop);
    bind_orders(server, shop);
    act::grpc::enable_reflection(server);
    sample::serve(io, loop, server, where);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"grpc_orders", "Takes orders over gRPC."};
    sample::listen_flags listen;
    std::string redis;
    std::vector<std::string> catalogues;
    return listen.add_to(flags)
        .positional("REDIS", redis)
        .positionals("CATALOGUE", catalogues)
        .run(argc, argv, [&] { run(listen.where(), redis, catalogues); });
}

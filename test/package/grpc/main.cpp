// An outside program that serves and calls the service of its own .proto.
#include "shop/prices.act.hpp"

#include ACT_ASIO_HEADER(io_context.hpp)

using google::protobuf::Int32Value;

int main()
{
    act::asio::io_context io;
    act::proactor loop{io};

    act::rpc::server server{loop, act::grpc::speaking()};
    server.bind(shop::Prices::Get, [](const shop::Item& item) {
        Int32Value cents;
        cents.set_value(item.name() == "tea" ? 350 : 0);
        return cents;
    });

    const act::rpc::client client{loop, server.listen("127.0.0.1:0"), act::grpc::speaking()};
    shop::Item tea;
    tea.set_name("tea");
    int price = 0;
    client.async_call(shop::Prices::Get, tea, loop.by_index([&](act::event<Int32Value> cents) {
        price = cents.value.value();
        loop.shutdown();
    }));
    io.run();
    return price == 350 ? 0 : 1;
}

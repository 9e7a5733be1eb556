// The interceptors, which serve any front door, and the methods for MessagePack-RPC.
#pragma once

#include "shop.hpp"

#include <functional>

namespace orders {

inline void log_access(act::rpc::server& server, const act::initiator& loop,
                       std::function<void(std::string)> print)
{
    server.intercept([loop, print = std::move(print)](act::rpc::intercepted_call& call) {
        call.on_end([&, began = loop.now()](const act::error& outcome) {
            print(fmt::format("{:?} request={:?} {:?} {} ms", call.method(),
                              call.metadata().get("request-id").value_or(""),
                              outcome ? outcome.message() : "ok",
                              (loop.now() - began) / std::chrono::milliseconds{1}));
        });
    });
}

inline void authenticate(act::rpc::server& server, shop& at)
{
    server.intercept([&at](act::rpc::intercepted_call& call) -> asio::awaitable<void> {
        const std::string token = call.metadata().get("authorization").value_or("");
        const auto user = co_await at.ask("GET", "token:" + token);
        if (user.text.empty()) {
            call.refuse(act::explain(act::errc::unauthenticated, "this token is not known"));
        }
        call.metadata().set("user", user.text); // It replaces whatever the caller claimed.
    });
}

inline void serve_orders(act::rpc::server& server, shop& at)
{
    server.forward_metadata("request-id");
    server.bind(api::place, [&at](const act::rpc::request& call, std::string item, int quantity) {
        return place(at, call.metadata.get("user").value(), std::move(item), quantity);
    });
    server.bind(api::history,
                [&at](const act::rpc::request& call,
                      act::rpc::stream_writer<order> out) -> asio::awaitable<void> {
                    const std::string user = call.metadata.get("user").value();
                    for (std::size_t sent = 0;;) {
                        const std::vector<order> page = co_await orders_of(at, user, sent);
                        if (page.empty()) {
                            co_return;
                        }
                        for (const order& each : page) {
                            co_await out.async_write(each);
                        }
                        sent += page.size();
                    }
                });
}

inline void serve_catalogue(act::rpc::server& server)
{
    server.bind(api::price, [](std::string_view item) {
        if (item != "tea" && item != "coffee") {
            throw act::explain(act::errc::not_found, "there is only tea and coffee");
        }
        return item == "tea" ? 350 : 420;
    });
}

} // namespace orders

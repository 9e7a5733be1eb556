// An order service, with replicas of a catalogue and Redis behind it. See docs/orders.md.

#include "serving.hpp"
#include "support/serving.hpp"

#include <asio/use_future.hpp>

namespace {

asio::awaitable<void> buy(act::rpc::peer service, std::string item)
{
    co_await service.async_call(orders::api::place, item, 1);
    const auto history = co_await service.async_call(orders::api::history);
    while (const std::optional<orders::order> next = co_await history.async_next()) {
        fmt::print("order {}: {} {}, {} cents\n", next->id, next->quantity, next->item,
                   next->cents);
    }
}

void run(const std::vector<std::string>& words, const act::endpoint& local)
{
    asio::io_context io;
    act::proactor loop{io};
    if (words[0] == "buy" && words.size() == 4) {
        const act::rpc::client client{loop, words[1]};
        const act::rpc::peer user =
            client.with("authorization", words[2])
                .with("request-id", fmt::format("{:x}", loop.random_bits()));
        auto bought = act::spawn(loop, {.timeout = std::chrono::milliseconds{900}},
                                 buy(user, words[3]), asio::use_future);
        io.run();
        bought.get();
        return;
    }
    std::optional<orders::shop> shop;
    act::rpc::server server{loop};
    orders::log_access(server, loop,
                       [](const std::string& line) { fmt::print(stderr, "{}\n", line); });
    if (words[0] == "serve" && words.size() >= 3) {
        shop.emplace(loop, words[1], std::vector<act::endpoint>(words.begin() + 2, words.end()));
        orders::authenticate(server, *shop);
        orders::serve_orders(server, *shop);
    } else if (words == std::vector<std::string>{"catalogue"}) {
        orders::serve_catalogue(server);
    } else {
        throw std::invalid_argument{"this is none of the three commands that --help shows"};
    }
    sample::serve(io, loop, server, local);
}

} // namespace

int main(int argc, char** argv)
{
    std::vector<std::string> words;
    sample::listen_flags listen;
    sample::command_line flags{"orders", "Takes orders. Its commands are: catalogue | serve REDIS "
                                         "CATALOGUE... | buy SERVICE TOKEN ITEM"};
    return listen.add_to(flags).positionals("COMMAND", words).run(argc, argv, [&] {
        run(words, listen.where());
    });
}

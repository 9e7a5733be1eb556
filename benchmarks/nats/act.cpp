// Through the public API, with default settings.

#include "nats/contenders.hpp"

#include <act/act.hpp>
#include <act/nats.hpp>

#include <asio/io_context.hpp>
#include <asio/use_future.hpp>

#include <future>
#include <stop_token>
#include <thread>
#include <tuple>

namespace bench::on_nats {
namespace {

class act_responder {
public:
    explicit act_responder(const std::string& url)
        : service_{loop_, act::nats::broker{url}, server_, "bench"}
    {
        server_.bind("echo", [](std::string_view text) { return text; });
        std::future<void> ready = service_.async_wait_ready(asio::use_future);
        thread_ = std::jthread{[this](const std::stop_token& stop) {
            const std::stop_callback on_stop{stop, [this] { io_.stop(); }};
            io_.run();
        }};
        ready.get();
    }

private:
    asio::io_context io_{1};
    act::proactor loop_{io_};
    act::rpc::server server_{loop_};
    act::nats::service service_;
    std::jthread thread_;
};

/// The bare responder sends back the whole array of arguments.
using echoed_arguments = std::tuple<std::string>;

template <class Result>
class act_requester {
public:
    act_requester(trial& run, const std::string& url, const load& chosen)
        : client_{loop_, act::nats::broker{url}, "bench"}, calls_{run, chosen}
    {
        for (std::size_t place = 0; place < chosen.in_flight; ++place) {
            call();
        }
        io_.run();
        check(calls_.drained(), "a call was lost or repeated");
    }

private:
    static std::string_view text_of(const std::string& echoed) { return echoed; }
    static std::string_view text_of(const echoed_arguments& echoed) { return std::get<0>(echoed); }

    void call()
    {
        const std::uint64_t number = calls_.next_call();
        const auto on_reply = [this, number](const act::event<Result>& reply) {
            check(reply.error);
            if (calls_.replied(number, text_of(reply.value))) {
                call();
            }
        };
        client_.async_call<Result>("echo", std::tuple{calls_.payload_of(number)},
                                   loop_.by_index(on_reply, {.timeout = deadline}));
    }

    asio::io_context io_{1};
    act::proactor loop_{io_};
    act::nats::client client_;
    echo_window calls_;
};

} // namespace

void act_requester_only(trial& run, const std::string& url, const load& chosen)
{
    with_bare_responder(url, chosen,
                        [&] { const act_requester<echoed_arguments> requester{run, url, chosen}; });
}

void act_calls(trial& run, const std::string& url, const load& chosen)
{
    const act_responder responder{url};
    const act_requester<std::string> requester{run, url, chosen};
}

} // namespace bench::on_nats

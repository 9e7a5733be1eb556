// The servers of the tour. Each has its own thread, and is reached over loopback.
#pragma once

#include <act/inspect.hpp>
#include <act/rpc.hpp>

#include <asio/post.hpp>
#include <asio/use_future.hpp>

#include <future>
#include <map>
#include <optional>
#include <string>
#include <thread>

namespace tour {

/// A loop on its own thread, serving the methods of a `Service`.
template <class Service>
class running {
public:
    template <class... Args>
    explicit running(const Args&... args) : service_{loop_, server_, args...}
    {
    }

    running(const running&) = delete;
    running& operator=(const running&) = delete;

    ~running()
    {
        asio::post(io_, [this] { loop_.shutdown(); });
        thread_.join();
    }

    [[nodiscard]] const act::endpoint& address() const { return address_; }

    void start_trace(const act::inspector_options& chosen)
    {
        on_own_thread([&] { inspector_.emplace(loop_, chosen); });
    }

    act::trace stop_trace()
    {
        return on_own_thread([this] {
            act::trace recorded = inspector_.value().trace();
            inspector_.reset();
            return recorded;
        });
    }

private:
    template <class Work>
    std::invoke_result_t<Work> on_own_thread(Work work)
    {
        return asio::post(io_, asio::use_future(std::move(work))).get();
    }

    asio::io_context io_{1};
    act::proactor loop_{io_};
    std::optional<act::inspector> inspector_;
    act::rpc::server server_{loop_};
    Service service_;
    act::endpoint address_ = server_.listen("127.0.0.1:0");
    std::thread thread_{[this] { io_.run(); }};
};

/// Keeps each `ask` waiting until it is told the `answer`, so that the tour decides the order.
class back_end {
public:
    back_end(act::proactor& loop, act::rpc::server& server)
    {
        server.bind("ask", [this](act::ticket<std::string> call, const std::string& question) {
            call.on_cancel([this, question] { states_[question] = "stopped"; });
            states_[question] = "waiting";
            waiting_[question] = std::move(call);
        });
        // Returns how many answers this back end's proactor has refused.
        server.bind("answer",
                    [this, &loop](const std::string& question, const std::string& answer) {
                        std::move(waiting_.at(question)).complete(answer);
                        return loop.stats().stale;
                    });
        server.bind("state", [this](const std::string& question) { return states_[question]; });
        server.bind("echo", [](std::string_view text) { return text; });
    }

private:
    std::map<std::string, act::ticket<std::string>> waiting_;
    std::map<std::string, std::string> states_;
};

/// Forwards `stock.METHOD` and `prices.METHOD`, each as a child of the call that it serves.
class gateway {
public:
    gateway(act::proactor& loop, act::rpc::server& server, const act::endpoint& stock,
            const act::endpoint& prices)
        : stock_{loop, stock}, prices_{loop, prices}
    {
        server.bind_any([this, &loop](act::ticket<act::rpc::value> call,
                                      const act::rpc::request& request) {
            const std::string_view method = request.method.substr(request.method.find('.') + 1);
            const act::rpc::peer& target = request.method.starts_with("stock.") ? stock_ : prices_;
            target.async_call<act::rpc::value>(method, request.params,
                                               act::on_behalf_of(loop, std::move(call)));
        });
    }

private:
    act::rpc::client stock_;
    act::rpc::client prices_;
};

} // namespace tour

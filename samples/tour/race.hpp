// Tokens against a thread for each call: the same server, bytes and number of calls in flight.
#pragma once

#include <act/rpc.hpp>

#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

#include <chrono>
#include <cstdio>
#include <functional>
#include <future>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace tour {

inline constexpr std::size_t in_flight = 256;
inline constexpr std::string_view payload = "forty-eight bytes, there and back, checked twice";

/// Returns how many calls were answered.
inline std::size_t call_with_tokens(const act::endpoint& server, act::timeout length)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::rpc::client client{loop, server};
    std::size_t answered = 0;
    bool going = true;
    act::alarm whistle{loop, [&] { going = false; }};
    whistle.after(length);

    std::function<void()> call = [&] {
        const auto on_reply = [&](const act::event<std::string>& reply) {
            if (reply.value != payload) {
                throw std::runtime_error{"a wrong echo: " + reply.error.message()};
            }
            ++answered;
            if (going) {
                call();
            }
        };
        client.async_call<std::string>("echo", std::tuple{payload}, loop.by_index(on_reply));
    };
    for (std::size_t count = 0; count < in_flight; ++count) {
        call();
    }
    io.run();
    return answered;
}

/// Each call gets a new thread, which blocks on a connection that is already open.
class threaded_caller {
public:
    explicit threaded_caller(const act::endpoint& server)
    {
        for (std::size_t count = 0; count < in_flight; ++count) {
            sockets_.emplace_back(io_).connect(server);
            sockets_.back().set_option(asio::ip::tcp::no_delay{true});
        }
    }

    /// Returns how many calls were answered.
    std::size_t call_for(act::timeout length)
    {
        const act::time_point end = length.after(act::clock::now());
        std::vector<std::future<void>> calls(in_flight);
        std::size_t started = 0;
        for (; act::clock::now() < end; ++started) {
            const std::size_t place = started % in_flight;
            if (calls[place].valid()) {
                calls[place].get();
            }
            calls[place] = std::async(std::launch::async, [this, place] { call(sockets_[place]); });
        }
        for (std::future<void>& last : calls) {
            if (last.valid()) {
                last.get();
            }
        }
        return started;
    }

private:
    void call(asio::ip::tcp::socket& socket) const
    {
        asio::write(socket, asio::buffer(request_.bytes()));
        std::string reply(reply_.bytes().size(), '\0');
        asio::read(socket, asio::buffer(reply));
        if (reply != reply_.bytes()) {
            throw std::runtime_error{"a wrong echo"};
        }
    }

    asio::io_context io_;
    std::vector<asio::ip::tcp::socket> sockets_;
    act::rpc::value request_ =
        act::rpc::value::of(std::tuple{0, 1, "echo", std::make_tuple(payload)});
    act::rpc::value reply_ = act::rpc::value::of(std::tuple{1, 1, msgpack::type::nil_t{}, payload});
};

inline void race(const act::endpoint& server, int rounds)
{
    fmt::print("\n5. A race: {} calls in flight, each a {}-byte echo from one back end\n",
               in_flight, payload.size());
    const auto rate_of = [](const auto& contender) {
        const act::time_point start = act::clock::now();
        const std::size_t calls = contender(std::chrono::milliseconds{400});
        return static_cast<double>(calls) /
               std::chrono::duration<double>{act::clock::now() - start}.count();
    };
    threaded_caller threads{server};
    fmt::print("   {:>5} {:>16} {:>18}\n", "round", "tokens", "thread per call");
    for (int round = 1; round <= rounds; ++round) {
        const double tokens =
            rate_of([&](act::timeout length) { return call_with_tokens(server, length); });
        const double threaded =
            rate_of([&](act::timeout length) { return threads.call_for(length); });
        fmt::print("   {:5} {:14.0f}/s {:16.0f}/s {:7.1f}x\n", round, tokens, threaded,
                   tokens / threaded);
        static_cast<void>(std::fflush(stdout));
    }
}

} // namespace tour

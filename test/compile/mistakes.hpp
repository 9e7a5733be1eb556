// What mistakes.cpp needs. mistakes.py precompiles it, and puts it in front of that file.
#pragma once

#include <act/reduce.hpp>
#include <act/rpc.hpp>
#include <act/rpc/jobs.hpp>
#include <act/rpc/topics.hpp>

#include <asio/awaitable.hpp>
#include <asio/ip/tcp.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

/// Nothing tells msgpack-cxx how to pack this.
struct opaque {
    int x = 0;
};

enum class colour { red, green };

struct only_sent {
    explicit only_sent(int given) : x{given} {}
    int x;
    MSGPACK_DEFINE(x)
};

struct has_a_view {
    int id = 0;
    std::optional<std::string_view> name;
    MSGPACK_DEFINE_MAP(id, name)
};

struct has_text {
    std::string text;
    MSGPACK_DEFINE(text)
};

namespace api {
inline constexpr act::rpc::method<int(int, int)> add{"add"};
inline constexpr act::rpc::method<int(std::string, std::optional<bool>)> find{"find"};
inline constexpr act::rpc::method<int(has_text)> store{"store"};
inline constexpr act::rpc::method<int(opaque)> hide{"hide"};
inline constexpr act::rpc::method<act::rpc::stream<int>(int)> count{"count"};
inline constexpr act::rpc::method<int(act::rpc::stream<int>)> sum{"sum"};
} // namespace api

extern act::proactor& loop;
extern asio::ip::tcp::socket& link_socket;
extern asio::mutable_buffer buffer;
extern act::timer_service& timers;
extern act::thread_pool& pool;
extern act::registry& registry;
extern act::rpc::server& server;
extern act::rpc::client& client;
extern act::rpc::exported_topics& exported;
extern act::rpc::job_provider& provider;
extern act::rpc::value packed;
extern act::rpc::job_consumer& consumer;
extern act::reference& reply_to;

void on_int(act::event<int> done);
void on_text(act::event<std::string> done);

inline const act::reduce::handler summing{
    .name = "sum",
    .make = [] { return opaque{}; },
    .evaluate = [](opaque& sum, const int& each) { sum.x += each; },
    .merge = [](opaque& sum, opaque&& more) { sum.x += more.x; }};

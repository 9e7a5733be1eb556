// What the manual's fragments take for granted. They are compiled and never linked, so nothing
// here needs a definition. Each page has a namespace inside this one, and may hide these names.
#pragma once

#include <act/rpc.hpp>

#include <asio.hpp>

#include <array>
#include <chrono>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace manual {

using namespace std::chrono_literals;

/// The type of a function that holds a fragment with `co_await`.
using coroutine = asio::awaitable<void>;

template <class T>
using handler = void(act::event<T>);

extern asio::io_context io;
extern act::proactor loop;
extern asio::ip::tcp::socket socket;
extern asio::mutable_buffer buffer;
extern act::timer_service timers;
extern act::thread_pool pool;
extern act::rpc::server server;
extern act::rpc::client client;

handler<int> on_done;
handler<int> on_sum;
handler<std::size_t> on_read;

} // namespace manual

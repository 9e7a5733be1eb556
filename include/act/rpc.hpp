#pragma once

#include <act/act.hpp>
#include <act/rpc/client.hpp>
#include <act/rpc/multicore_server.hpp>
#include <act/rpc/server.hpp>

// The addresses and streams that clients and servers take.
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>

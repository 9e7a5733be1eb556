#pragma once

#include <act/act.hpp>
#include <act/asio.hpp>
#include <act/rpc/client.hpp>
#include <act/rpc/errors.hpp>
#include <act/rpc/method.hpp>
#include <act/rpc/multicore_server.hpp>
#include <act/rpc/replica_set.hpp>
#include <act/rpc/server.hpp>

// The addresses and streams that clients and servers take.
#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(local/stream_protocol.hpp)

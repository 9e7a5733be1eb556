#pragma once

#include <act/act.hpp>
#include <act/rpc/client.hpp>
#include <act/rpc/multicore_server.hpp>
#include <act/rpc/server.hpp>

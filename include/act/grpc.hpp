#pragma once

#include <act/grpc/health.hpp>
#include <act/grpc/message.hpp>
#include <act/grpc/reflection.hpp>
#include <act/grpc/speaking.hpp>
#include <act/grpc/status.hpp>
#include <act/rpc.hpp>

#pragma once

#include <act/nats/broker.hpp>
#include <act/nats/client.hpp>
#include <act/nats/service.hpp>
#include <act/nats/topics.hpp>
#include <act/rpc.hpp>

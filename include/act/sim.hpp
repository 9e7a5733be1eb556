#pragma once

#include <act/rpc.hpp>
#include <act/sim/faulty_service.hpp>
#include <act/sim/network.hpp>
#include <act/sim/world.hpp>

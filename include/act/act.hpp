#pragma once

#include <act/channel/channel.hpp>
#include <act/core/alarm.hpp>
#include <act/core/demultiplexer.hpp>
#include <act/core/parent_scope.hpp>
#include <act/proactor/blocking.hpp>
#include <act/proactor/chain.hpp>
#include <act/proactor/combinators.hpp>
#include <act/proactor/completion_queue.hpp>
#include <act/proactor/group.hpp>
#include <act/proactor/proactor.hpp>
#include <act/proactor/spawn.hpp>
#include <act/reference/registry.hpp>
#include <act/services/c_bridge.hpp>
#include <act/services/file_service.hpp>
#include <act/services/thread_pool.hpp>
#include <act/services/timer_service.hpp>

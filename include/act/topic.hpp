#pragma once

#include <act/topic/bus.hpp>
#include <act/topic/subscriber.hpp>
#include <act/topic/thread_group.hpp>

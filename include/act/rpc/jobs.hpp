// Queue-and-callback: a short call queues a long job, and its result comes back by reference.
#pragma once

#include <act/rpc/job_consumer.hpp>
#include <act/rpc/job_provider.hpp>

#include "context.hpp"

#include <act/nats.hpp>
#include <act/rpc/jobs.hpp>

namespace manual::nats_page {

void show_calls()
{
#include "nats/nats.inc"
}

void show_jobs(const act::nats::broker& broker)
{
#include "nats/jobs.inc"
}

void show_topics(const act::nats::broker& broker)
{
#include "nats/topics.inc"
}

} // namespace manual::nats_page

#include "context.hpp"

#include <act/rpc/jobs.hpp>

namespace manual::queue_and_callback_page {

struct print_shop {
    void add(act::ticket<std::string> job, int page);
};

handler<void> on_queued;

void show_the_provider(print_shop& printer)
{
#include "queue_and_callback/the_provider.inc"
}

void show_the_consumer()
{
#include "queue_and_callback/the_consumer.inc"
}

void show_delivery(act::rpc::job_provider& provider, const std::string& key)
{
#include "queue_and_callback/delivery.inc"
}

} // namespace manual::queue_and_callback_page

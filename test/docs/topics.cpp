#include "context.hpp"

#include <act/rpc/topics.hpp>
#include <act/topic.hpp>

namespace manual::topics_page {

struct pose {
    int x = 0;
    int y = 0;
    MSGPACK_DEFINE(x, y)
};

extern act::bus bus;
void fill(std::span<std::byte> bytes);
handler<act::message<pose>> steer;

void show_topics()
{
#include "topics/topics.inc"
}

void show_buffers(std::size_t size, std::error_code& error)
{
#include "topics/buffers.inc"
}

void show_thread_groups()
{
#include "topics/thread_groups.inc"
}

void show_in_another_process(const act::topic<pose>& poses, const act::subscriber_options& options)
{
#include "topics/in_another_process.inc"
}

} // namespace manual::topics_page

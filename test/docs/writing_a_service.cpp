#include "context.hpp"

namespace manual::writing_a_service_page {

#include "writing_a_service/writing_a_service.inc"

coroutine use_the_mailbox(mailbox& letters)
{
    letters.async_take(loop.by_index(on_done));
    co_await letters.async_take(asio::use_awaitable);
}

void show_bare_bits(act::ticket<int> ticket)
{
#include "writing_a_service/bare_bits.inc"
}

} // namespace manual::writing_a_service_page

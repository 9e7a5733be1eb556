#include "context.hpp"

namespace manual::tour_page {

int compute();
extern std::span<act::rpc::client> replicas;

void show_tokens_and_tickets()
{
#include "tour/tokens_and_tickets.inc"
}

void show_asios_operations()
{
#include "tour/asios_operations.inc"
}

coroutine show_coroutines()
{
#include "tour/coroutines.inc"
}

#include "tour/your_own_service.inc"

coroutine use_the_service()
{
    co_await async_square(loop, 7, asio::use_awaitable);
}

#include "tour/owners.inc"

void show_several_at_once()
{
#include "tour/several_at_once.inc"
}

void show_ending()
{
#include "tour/ending.inc"
}

} // namespace manual::tour_page

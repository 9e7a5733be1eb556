#include "context.hpp"

namespace manual::context_page {

asio::awaitable<void> commit();

void show_method()
{
#include "context/context_in_coroutines.inc"
}

void show_spawning()
{
#include "context/spawning.inc"
}

coroutine show_time_left()
{
#include "context/the_time_that_is_left.inc"
}

coroutine show_background_work()
{
#include "context/background_work.inc"
}

} // namespace manual::context_page

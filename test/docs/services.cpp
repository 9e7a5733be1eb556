#include "context.hpp"

namespace manual::services_page {

int parse(const std::string& text);
void job();
void c_lookup(int key, void (*callback)(void*, int), void* cookie);
handler<int> on_parsed;
handler<void> on_searched;

coroutine show_timers()
{
#include "services/timers.inc"
}

void show_thread_pool(const std::string& text, act::ticket<void> ticket)
{
#include "services/thread_pool.inc"
}

coroutine show_files(std::string text)
{
#include "services/files.inc"
}

void show_files_2(act::file_service& files)
{
#include "services/files_2.inc"
}

#include "services/c_libraries.inc"

void use_the_bridge()
{
    async_lookup(loop, 7, loop.by_index(on_done));
}

} // namespace manual::services_page

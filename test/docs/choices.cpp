#include "context.hpp"

#include <future>

namespace manual::choices_page {

struct replica {
    void async_get(int key, act::child_tag<int> tag);
};

extern act::proactor other_loop;
void lookup(act::ticket<int> work, int key);
handler<void> on_readable;

void show_passing_the_token(act::ticket<int>& request)
{
#include "choices/passing_the_token.inc"
}

void show_holding_it_at_the_service(std::map<int, int>& cache,
                                    std::multimap<int, act::ticket<int>>& waiting)
{
#include "choices/holding_it_at_the_service.inc"
}

void show_reuse()
{
#include "choices/reuse.inc"
}

void show_reuse_2(act::ticket<int>& work, int& next, int last)
{
#include "choices/reuse_2.inc"
}

coroutine show_dispatch()
{
#include "choices/dispatch.inc"
}

void show_completion_queues(std::uint64_t connection_id)
{
#include "choices/completion_queues.inc"
}

void show_chains()
{
#include "choices/chains.inc"
}

coroutine show_combinators(std::span<replica> replicas, int key)
{
#include "choices/combinators.inc"
}

void show_non_opaque_tokens(act::ticket<int>& work)
{
#include "choices/non_opaque_tokens.inc"
}

void show_synchronous_tokens()
{
#include "choices/synchronous_tokens.inc"
}

void show_synchronous_tokens_2()
{
#include "choices/synchronous_tokens_2.inc"
}

} // namespace manual::choices_page

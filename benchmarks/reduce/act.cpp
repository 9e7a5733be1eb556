#include "reduce/workloads.hpp"

#include <act/reduce.hpp>

namespace bench::reduce {

template <class Accumulator>
void with_act(trial& run, const problem<Accumulator>& posed)
{
    asio::io_context io;
    act::proactor loop{io};
    act::thread_pool pool{loop};
    act::reduce::reducer all{
        loop, act::reduce::handler{
                  .name = "score",
                  .make = [] { return Accumulator{}; },
                  .evaluate = [](Accumulator& into, object each) { into.add(each); },
                  .merge = [](Accumulator& into, const Accumulator& later) { into.merge(later); }}};
    // Every contender reads the same memory, which outlives this function, so nothing owns it here.
    all.add_local(
        "objects", pool,
        std::shared_ptr<const decltype(posed.objects)>{std::shared_ptr<void>{}, &posed.objects});

    std::function<void()> start = [&] {
        all.async_run(loop.by_index([&](act::event<Accumulator> done) {
            check(done.error);
            if (posed.accept(done.value, run)) {
                start();
            }
        }));
    };
    start();
    io.run();
}

template void with_act(trial&, const problem<sum>&);
template void with_act(trial&, const problem<histogram>&);

} // namespace bench::reduce

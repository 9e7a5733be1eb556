#include "pool/contenders.hpp"

#include "harness/numbered_window.hpp"

#include <act/act.hpp>

namespace bench::pool {
namespace {

struct act_client {
    void submit()
    {
        const std::uint64_t number = jobs.start();
        threads.async_run([number, steps = steps] { return compute(number, steps); },
                          loop.by_index([this, number](act::event<std::uint64_t> done) {
                              check(done.error);
                              check(is_result_of(done.value, number), "the result of another job");
                              if (jobs.finish()) {
                                  submit();
                              }
                          }));
    }

    numbered_window jobs;
    unsigned steps;
    asio::io_context io{};
    act::proactor loop{io};
    act::thread_pool threads{loop};
};

} // namespace

void act_pool(trial& run, load shape)
{
    act_client client{{run, shape.in_flight}, shape.steps};
    for (std::size_t n = 0; n < shape.in_flight; ++n) {
        client.submit();
    }
    client.io.run();
    client.jobs.check_drained();
}

} // namespace bench::pool

#include "pool/contenders.hpp"

#include "harness/numbered_window.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/thread_pool.hpp>

namespace bench::pool {
namespace {

struct asio_client {
    void submit()
    {
        asio::post(threads, [this, number = jobs.start(), steps = steps] {
            asio::post(io, [this, number, result = compute(number, steps)] {
                check(is_result_of(result, number), "the result of another job");
                if (jobs.finish()) {
                    submit();
                } else if (--in_flight == 0) {
                    io.stop();
                }
            });
        });
    }

    asio::io_context& io;
    asio::thread_pool& threads;
    unsigned steps;
    std::size_t in_flight;
    alignas(64) numbered_window jobs;
};

} // namespace

void asio_pool(trial& run, load shape, std::size_t threads)
{
    asio::io_context io;
    const auto keep_running = asio::make_work_guard(io);
    asio::thread_pool pool = threads != 0 ? asio::thread_pool{threads} : asio::thread_pool{};
    asio_client client{io, pool, shape.steps, shape.in_flight, {run, shape.in_flight}};
    for (std::size_t n = 0; n < shape.in_flight; ++n) {
        client.submit();
    }
    io.run();
    pool.join();
    client.jobs.check_drained();
}

} // namespace bench::pool

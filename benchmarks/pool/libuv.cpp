#include "pool/contenders.hpp"

#include "harness/libuv_loop.hpp"
#include "harness/numbered_window.hpp"

#include <vector>

namespace bench::pool {
namespace {

struct libuv_job {
    void submit(uv_loop_t* loop)
    {
        number = jobs->start();
        request.data = this;
        uv_queue_work(loop, &request, work, after_work);
    }

    static void work(uv_work_t* request)
    {
        auto& self = *static_cast<libuv_job*>(request->data);
        self.result = compute(self.number, self.steps);
    }

    static void after_work(uv_work_t* request, int status)
    {
        auto& self = *static_cast<libuv_job*>(request->data);
        check(status == 0 && is_result_of(self.result, self.number), "the result of another job");
        if (self.jobs->finish()) {
            self.submit(request->loop);
        }
    }

    numbered_window* jobs;
    unsigned steps;
    std::uint64_t number = 0;
    std::uint64_t result = 0;
    uv_work_t request{};
};

} // namespace

void libuv_pool(trial& run, load shape)
{
    libuv_loop loop;
    numbered_window jobs{run, shape.in_flight};
    std::vector<libuv_job> slots(shape.in_flight, {&jobs, shape.steps});
    for (libuv_job& each : slots) {
        each.submit(loop.get());
    }
    loop.run();
    jobs.check_drained();
}

} // namespace bench::pool

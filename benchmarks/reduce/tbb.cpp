#include "reduce/workloads.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <utility>

namespace bench::reduce {
namespace {

using object_range = tbb::blocked_range<const object*>;

/// The form with a body, which makes an accumulator only when work is stolen and never copies one.
template <class Accumulator>
struct body {
    body() = default;
    body(body& /*other*/, tbb::split /*tag*/) {}

    void operator()(const object_range& objects)
    {
        Accumulator local = std::move(all);
        for (const object each : objects) {
            local.add(each);
        }
        all = std::move(local);
    }

    void join(const body& later) { all.merge(later.all); }

    Accumulator all;
};

} // namespace

template <class Accumulator>
void with_tbb(trial& run, const problem<Accumulator>& posed)
{
    const object_range objects{posed.objects.data(), posed.objects.data() + posed.objects.size()};
    for (bool again = true; again;) {
        body<Accumulator> reduced;
        tbb::parallel_reduce(objects, reduced);
        again = posed.accept(reduced.all, run);
    }
}

template void with_tbb(trial&, const problem<sum>&);
template void with_tbb(trial&, const problem<histogram>&);

} // namespace bench::reduce

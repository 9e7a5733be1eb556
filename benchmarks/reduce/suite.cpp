// Objects reduced to one result, on every core and on one. Figures are objects a second.

#include "harness/suite.hpp"

#include "reduce/workloads.hpp"

#include <string>
#include <utility>

namespace bench {
namespace {

constexpr auto act_name = "act::reduce";
constexpr auto serial_name = "one thread";
constexpr auto tbb_name = "tbb::parallel_reduce";

/// `count` objects of `steps` each, but for the first `heavy` of them, which take `heavy_steps`.
struct input_shape {
    std::uint32_t count;
    std::uint32_t steps;
    std::uint32_t heavy = 0;
    std::uint32_t heavy_steps = 0;
};

std::vector<reduce::object> make_objects(input_shape shape)
{
    std::vector<reduce::object> objects(shape.count);
    for (std::uint32_t index = 0; index < shape.count; ++index) {
        objects[index] = {index + 1, index < shape.heavy ? shape.heavy_steps : shape.steps};
    }
    return objects;
}

template <class Accumulator>
void serially(trial& run, const reduce::problem<Accumulator>& posed)
{
    while (posed.accept(reduce::on_one_thread<Accumulator>(posed.objects), run)) {
    }
}

template <class Accumulator = reduce::sum>
benchmark_case reduce_case(std::string name, std::string description, input_shape shape,
                           std::vector<ratio_target> targets = {})
{
    const auto timed = [shape](auto contender) {
        return per_second(
            [=](trial& run) { contender(run, reduce::problem<Accumulator>{make_objects(shape)}); });
    };
    return {.name = std::move(name),
            .description = std::move(description),
            .unit = unit::per_second,
            .act = {{act_name, timed(reduce::with_act<Accumulator>)}},
            .peers =
                {
                    {serial_name, timed(serially<Accumulator>)},
#ifdef BENCH_HAS_TBB
                    {tbb_name, timed(reduce::with_tbb<Accumulator>)},
#endif
                },
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    return {
        .name = "reduce",
        .cases = {
            reduce_case("even", "20,000 objects of 200 steps", {20'000, 200},
                        {{act_name, serial_name, 1.8}, {act_name, tbb_name, 0.95}}),
            reduce_case("few", "16 objects of 20,000 steps", {16, 20'000}),
            reduce_case("skewed", "20,000 objects, with nearly all the work in the first 2%",
                        {20'000, 4, 400, 10'000}),
            reduce_case("light", "2,000,000 objects of 1 step", {2'000'000, 1}),
            reduce_case("small", "1,000 objects of 100 steps", {1000, 100}),
            reduce_case("tiny", "1,000 objects of 1 step", {1000, 1}),
            reduce_case<reduce::histogram>("bins", "200,000 objects of 20 steps, into 65,536 bins",
                                           {200'000, 20}),
            reduce_case<reduce::histogram>("skewed-bins", "the skewed objects, into 65,536 bins",
                                           {20'000, 4, 400, 10'000}),
        }};
}

} // namespace bench

// What a timer costs, whether it fires or is reset first.

#include "harness/suite.hpp"

#include "timers/contenders.hpp"

#include <string>

namespace bench {
namespace {

benchmark_case timer_case(bool firing, std::size_t count)
{
    const auto cost = [=](auto* fire, auto* reset) {
        return nanoseconds_each([=](trial& run) { (firing ? fire : reset)(run, count); });
    };
    return {.name = (firing ? "fire-" : "reset-") + std::to_string(count),
            .description =
                std::to_string(count) + (firing ? " timers of 1 ms, each set again when it fires"
                                                : " timers, cancelled and set again in turn"),
            .unit = unit::nanoseconds,
            .act = {{"act::timer_service", cost(timers::act_firing, timers::act_resetting)}},
            .peers = {
                {"steady_timer", cost(timers::asio_firing, timers::asio_resetting)},
#ifdef BENCH_HAS_LIBUV
                {"uv_timer", cost(timers::libuv_firing, timers::libuv_resetting)},
#endif
            }};
}

} // namespace

suite make_suite()
{
    return {
        .name = "timers",
        .cases = {timer_case(true, 100'000), timer_case(false, 1024), timer_case(false, 100'000)}};
}

} // namespace bench

// How many calls a method may start, given how late their work has made the loop.

#include "support/fixture.hpp"

#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <utility>

namespace act::test {

TEST_CASE("a method's starts stay few when its calls end a window later than they compute")
{
    rpc::detail::start_pacer pacer;
    time_point now{1s};
    REQUIRE(pacer.begin_window(now, {}));
    int unseen_ends = 0;
    int most_started = 0;
    for (int window = 0; window < 100; ++window) {
        int started = 0;
        for (; pacer.has_quota(); ++started) {
            pacer.count_start();
        }
        most_started = std::max(most_started, started);
        REQUIRE_FALSE(pacer.begin_window(now, {}));
        now += started * 1ms;
        unseen_ends += started;
        // Every second window sees the ends of two.
        for (int left = window % 2 == 0 ? 0 : std::exchange(unseen_ends, 0); left > 0; --left) {
            pacer.count_end();
        }
        REQUIRE(pacer.begin_window(now, {}));
    }
    CHECK(most_started <= 8);
}

} // namespace act::test

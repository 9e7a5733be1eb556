#include "manual_loop.hpp"
#include "plugin/plugin.hpp"

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a shared library with hidden symbols can answer an operation")
{
    const recorder<plugin::answer> seen;
    act_from(GENERATE(false, true), [&] {
        CHECK(plugin::complete_by_bits(loop, loop.start<plugin::answer>(seen).release(), 1));
        plugin::complete_erased(loop.start<plugin::answer>(seen), 2);
    });
    REQUIRE(seen.size() == 2);
    CHECK(seen.events()[0].value.number == 1);
    CHECK(seen.events()[1].value.number == 2);
}

} // namespace act::test

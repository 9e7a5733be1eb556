#include "support/catch.hpp"

#include <act/rpc/detail/cancellable_calls.hpp>

#include <cstdint>
#include <map>
#include <random>

TEST_CASE("served calls are found by any ids that a peer may choose")
{
    // Ids in a row, ids that all want one place, and ids that are only a little apart.
    const auto stride = GENERATE(as<std::uint64_t>{}, 1, std::uint64_t{1} << 40, 24);
    std::mt19937_64 random{stride};
    act::rpc::detail::cancellable_calls calls{random()};
    std::map<std::uint64_t, act::token> model;

    for (std::uint64_t step = 1; step <= 5000; ++step) {
        const std::uint64_t id = (random() % 300) * stride;
        const auto fresh = act::token::from_bits(step);
        const auto wanted = model.find(id);
        REQUIRE(calls.find(id) == (wanted != model.end() ? wanted->second : act::token{}));
        if (random() % 2 == 0) {
            calls.add(id, fresh);
            model.emplace(id, fresh);
        } else if (wanted != model.end() && random() % 4 != 0) {
            calls.remove(id, wanted->second);
            model.erase(wanted);
        } else {
            calls.remove(id, fresh);
        }
        REQUIRE(calls.empty() == model.empty());
    }
    CHECK(calls.tokens().size() == model.size());
    calls.clear();
    CHECK(!calls.find(0));
}

#include "nats/published_calls.hpp"

#include "support/catch.hpp"

#include <map>
#include <random>
#include <utility>

namespace act::test {

TEST_CASE("nats: published calls are found by id, and lost in the order of their serials")
{
    using nats::detail::published_calls;
    std::mt19937 random{1};
    published_calls calls;
    std::map<std::uint32_t, std::uint64_t> serial_of;
    for (std::uint64_t serial = 1; serial <= 5000; ++serial) {
        const auto id = static_cast<std::uint32_t>(1 + (random() % 300));
        published_calls::call* const found = calls.find(id);
        REQUIRE((found != nullptr ? found->serial : 0) == serial_of[id]);
        REQUIRE(calls.find(id + (std::uint64_t{1} << 32)) == nullptr);
        found != nullptr ? published_calls::remove(*found) : calls.add({id, 0, serial});
        serial_of[id] = found != nullptr ? 0 : serial;
    }
    CHECK(calls.find(0) == nullptr);

    std::uint64_t last = 0;
    for (const published_calls::call& lost : calls.take_before(4900)) {
        CHECK(lost.serial > std::exchange(last, lost.serial));
        CHECK(lost.serial == std::exchange(serial_of[lost.id], 0));
    }
    for (const auto& [id, serial] : serial_of) {
        CHECK((serial == 0 ? calls.find(id) == nullptr : serial >= 4900));
    }
}

} // namespace act::test

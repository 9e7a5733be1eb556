#include "support/catch.hpp"

#include <act/core/detail/slot_table.hpp>

#include <set>
#include <vector>

namespace act::test {
namespace {

constexpr std::uint64_t table_key = 0x9e37'79b9'7f4a'7c15;

detail::record& occupy(detail::slot_table& table)
{
    detail::record& slot = table.acquire();
    slot.phase = detail::phase::waiting;
    return slot;
}

} // namespace

TEST_CASE("the slot table finds live tokens, and refuses stale, foreign and altered ones")
{
    detail::slot_table table{table_key};
    detail::slot_table other{0xc2b2'ae3d'27d4'eb4f};
    std::vector<detail::record*> slots(1000);
    for (detail::record*& slot : slots) {
        slot = &occupy(table);
    }
    int wrongly_found = 0;
    for (detail::record* slot : slots) {
        const token issued = slot->token;
        REQUIRE(table.find(issued) == slot);
        for (int bit = 0; bit < 64; ++bit) {
            const token altered = token::from_bits(issued.bits() ^ (std::uint64_t{1} << bit));
            wrongly_found += table.find(altered) != nullptr ? 1 : 0;
        }
        REQUIRE(table.find(occupy(other).token) == nullptr);
        table.release(*slot);
        REQUIRE(table.find(slot->token) == nullptr);
        REQUIRE(&occupy(table) == slot);
        REQUIRE(table.find(issued) == nullptr);
    }
    CHECK(wrongly_found == 0);
    CHECK(table.find(token{}) == nullptr);
}

TEST_CASE("a slot retires before its generation could wrap")
{
    detail::slot_table table{table_key, 3};
    std::set<token> tokens;
    std::set<const detail::record*> slots;
    for (int use = 0; use < 900; ++use) {
        detail::record& slot = occupy(table);
        tokens.insert(slot.token);
        slots.insert(&slot);
        table.release(slot);
    }
    CHECK(tokens.size() == 900);
    CHECK(slots.size() == 300);
    for (const token old : tokens) {
        REQUIRE(table.find(old) == nullptr);
    }
}

} // namespace act::test

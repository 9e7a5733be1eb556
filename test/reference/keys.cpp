#include "shop.hpp"

#include "reference/used_references.hpp"

#include <stdexcept>

namespace act::test {

TEST_CASE_METHOD(loop_fixture, "by default a reference dies with its registry")
{
    const reference old = shop{loop}.references.issue("orders", "");
    CHECK(shop{loop}.references.complete(old, 1) == errc::bad_reference);
}

TEST_CASE_METHOD(loop_fixture, "with a supplied key a reference is taken once after each restart")
{
    const registry_options kept{.keys = {registry::make_key()}};
    const reference old = shop{loop, kept}.references.issue("orders", "job");
    for (int restart = 0; restart < 2; ++restart) {
        shop restarted{loop, kept};
        CHECK(!restarted.references.token_of(old));
        CHECK(restarted.references.complete(old, 0.5) == errc::bad_result);
        CHECK(!restarted.references.complete(old, restart));
        CHECK(restarted.references.complete(old, 9) == errc::replayed);
        CHECK(restarted.references.fail(old, errc::failed) == errc::replayed);
        run();
        CHECK(restarted.only().value == restart);
        CHECK(restarted.only().cookie == "job");
        CHECK(restarted.only().maybe_replayed);
    }
}

TEST_CASE_METHOD(loop_fixture, "a restarted registry that is overloaded can be tried again")
{
    const registry_options kept{.keys = {registry::make_key()}, .max_remembered = 2};
    shop before{loop, kept};
    const std::array old{before.references.issue("orders", "0"),
                         before.references.issue("orders", "1"),
                         before.references.issue("orders", "2")};
    before.orders.reset();

    const proactor narrow{io, {.max_pending = 1}};
    shop after{narrow, kept};
    CHECK(!after.references.complete(old[0], 0));
    CHECK(after.references.complete(old[1], 1) == errc::overloaded);
    run();
    CHECK(!after.references.complete(old[1], 1));
    run();
    CHECK(after.references.complete(old[2], 2) == errc::overloaded);
    CHECK(after.references.complete(old[0], 0) == errc::replayed);
    CHECK(after.events.size() == 2);
}

TEST_CASE("used references are forgotten at their expiry, and stay dead if the clock goes back")
{
    const auto at = [](int second) { return std::chrono::system_clock::from_time_t(second); };
    detail::used_references used{1};
    used.add({at(10), 1, 1});
    CHECK(used.check({at(10), 1, 1}, at(9)) == errc::replayed);
    CHECK(used.check({at(20), 1, 2}, at(9)) == errc::overloaded);
    CHECK(!used.check({at(20), 1, 2}, at(10)));
    CHECK(used.check({at(10), 1, 1}, at(5)) == errc::expired);
}

TEST_CASE_METHOD(loop_fixture, "the newest key seals, and older ones verify until they are dropped")
{
    const std::string old_key = registry::make_key();
    const std::string new_key = registry::make_key();
    shop local{loop, {.keys = {old_key}}};
    const reference first = local.references.issue("orders", "");
    const reference second = local.references.issue("orders", "");
    local.references.rotate(new_key);
    const reference third = local.references.issue("orders", "");
    CHECK(!local.references.complete(first, 1));

    CHECK(shop{loop, {.keys = {old_key}}}.references.complete(third, 3) == errc::bad_reference);
    shop restarted{loop, {.keys = {new_key, old_key}}};
    CHECK(!restarted.references.complete(second, 2));
    const reference fourth = restarted.references.issue("orders", "");

    local.references.rotate(registry::make_key(), 1);
    CHECK(local.references.complete(second, 2) == errc::bad_reference);
    CHECK(!local.references.complete(third, 3));
    CHECK(!local.references.complete(fourth, 4));
}

TEST_CASE_METHOD(loop_fixture, "weak keys are refused")
{
    shop local{loop};
    for (const std::string& key :
         {std::string{}, registry::make_key().substr(0, 31), std::string(64, '\0')}) {
        CHECK_THROWS_WITH(registry(loop, {.keys = {key}}), contains("32 random bytes"));
        CHECK_THROWS_AS(local.references.rotate(key, 0), std::invalid_argument);
    }
    CHECK(!local.references.complete(local.references.issue("orders", ""), 1));
}

} // namespace act::test

#include "shop.hpp"

#include <algorithm>
#include <future>
#include <sstream>

namespace act::test {

TEST_CASE_METHOD(loop_fixture, "text of format 1 still opens")
{
    // Made from the documented layout with Python's hmac and base64. Never change it.
    const std::string stored = "act1.ASNFZ4mrze_7_77-3LqYdgAABpnpkagADgYxMjcuMC4wLjE6NzAwMG9"
                               "yZGVyc2pvYiA0MiE.LUHenmjqFyeGY9NRBwRt1ozuNV7gmz6W";
    const auto parsed = reference::parse(stored);
    REQUIRE(parsed);
    CHECK(parsed->address() == "127.0.0.1:7000");
    CHECK(parsed->name() == "orders");
    CHECK(parsed->cookie() == "job 42!");
    CHECK(parsed->expiry() == std::chrono::sys_days{std::chrono::year{2200} / 1 / 1});

    shop later{loop, {.keys = {"0123456789abcdefghijklmnopqrstuv"}}};
    CHECK(!later.references.complete(stored, 7));
    run();
    CHECK(later.only().cookie == "job 42!");
    CHECK(later.only().value == 7);
}

TEST_CASE_METHOD(loop_fixture, "a reference prints as URL-safe text that any thread can parse")
{
    shop local{loop, {.address = "[::1]:80"}};
    std::string cookie(GENERATE(std::size_t{0}, 1U, 2U, reference::max_cookie), '\0');
    std::ranges::generate(cookie, [next = 0]() mutable { return static_cast<char>(next -= 5); });
    const reference issued = local.references.issue("orders", cookie);

    std::ostringstream printed;
    printed << issued;
    CHECK(printed.str() == issued.text());
    CHECK(fmt::format("{}", issued) == issued.text());
    CHECK(std::ranges::all_of(issued.text(), [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    }));

    const auto parsed = std::async(std::launch::async, &reference::parse, issued.text()).get();
    REQUIRE(parsed);
    CHECK(*parsed == issued);
    CHECK(parsed->address() == "[::1]:80");
    CHECK(parsed->name() == "orders");
    CHECK(parsed->cookie() == cookie);
    CHECK(parsed->expiry() == issued.expiry());
}

TEST_CASE_METHOD(loop_fixture, "text that differs in any one character is refused")
{
    shop local{loop};
    // Each length leaves a different number of spare bits in the last character.
    const std::string text = local.references.issue("orders", GENERATE("", "a", "ab")).text();
    std::size_t let_through = 0;
    const auto offer = [&](const std::string& altered) {
        if (local.references.complete(altered, 1) != errc::bad_reference) {
            ++let_through;
        }
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        for (int flipped = 1; flipped < 256; ++flipped) {
            std::string altered = text;
            altered[at] = static_cast<char>(altered[at] ^ flipped);
            offer(altered);
        }
        offer(text.substr(0, at));
        offer(std::string{text}.erase(at, 1));
        offer(std::string{text}.insert(at + 1, "A"));
        offer(std::string{text}.insert(at + 1, "="));
    }
    CHECK(let_through == 0);
    CHECK(!local.references.complete(text, 2));
    run();
    CHECK(local.only().value == 2);
}

TEST_CASE_METHOD(loop_fixture, "white space around pasted text changes nothing")
{
    shop local{loop};
    const reference issued = local.references.issue("orders", "1");
    CHECK(reference::parse("\t " + issued.text() + "\r\n") == issued);
    CHECK(!local.references.complete(issued.text() + "\n", 1));
    CHECK(local.references.complete(" " + issued.text(), 2) == errc::replayed);
    run();
    CHECK(local.only().value == 1);
}

TEST_CASE("other text does not parse")
{
    const std::string mac = "." + std::string(32, 'A');
    const std::string zeros(32, 'A'); // Origin, serial and expiry.
    REQUIRE(reference::parse("act1." + zeros + "AAA" + mac));
    const std::vector<std::string> others{
        "",
        " \n",
        "act1.",
        "act1" + mac,
        "act1." + mac,
        "act2." + zeros + "AAA" + mac,                // A later format.
        "act1." + zeros + "AAB" + mac,                // Stray bits.
        "act1." + zeros + "AQA" + mac,                // An address that is not there.
        "act1." + std::string(32, '_') + "AAA" + mac, // An expiry out of range.
        "act1." + std::string(1 << 20, 'A') + mac,
    };
    for (const std::string& text : others) {
        CAPTURE(text.substr(0, 80));
        CHECK(!reference::parse(text));
    }
}

} // namespace act::test

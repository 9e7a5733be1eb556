#include "manual_loop.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a stream that is limited in bytes fills early, and loses nothing")
{
    const int fitting = GENERATE(1024, 4, 1);
    const std::string item(fitting == 1024 ? 10 : 1'200'000 / static_cast<std::size_t>(fitting),
                           'x');
    const int total = 3 * fitting;
    int sent = 0;
    int received = 0;
    auto work = loop.start<std::string>([&](const event<std::string>& next) {
        received += next.more && next.value == item ? 1 : 0;
    });
    work.limit_stream_bytes();
    const auto produce = [&] {
        while (sent < total && work.emit(item) == emitted::accepted) {
            ++sent;
        }
    };
    work.on_room(produce);
    loop.pause(work.token());
    std::thread{produce}.join();
    run();
    CHECK(sent == fitting);
    loop.resume(work.token());
    run();
    CHECK(received == total);
    std::move(work).complete({});
    run();
}

TEST_CASE_METHOD(manual_loop, "bytes limit only a stream that asked for it and set no capacity")
{
    const auto count_accepted = [&](bool limited, std::size_t capacity) {
        auto work = loop.start<std::string>([](const event<std::string>& /*next*/) {});
        if (limited) {
            work.limit_stream_bytes();
        }
        if (capacity != 0) {
            work.set_capacity(capacity);
        }
        int accepted = 0;
        while (accepted < 8 && work.emit(std::string(600'000, 'x')) == emitted::accepted) {
            ++accepted;
        }
        work = {};
        run();
        return accepted;
    };
    CHECK(count_accepted(true, 0) == 2);
    CHECK(count_accepted(false, 0) == 8); // In the same slot.
    CHECK(count_accepted(true, 5) == 5);
}

TEST_CASE_METHOD(manual_loop, "pass_on pauses its source once the bytes are at their limit")
{
    int passed = 0;
    int most_waiting = 0;
    int received = 0;
    auto outer = loop.start<std::string>(
        [&](const event<std::string>& next) { received += next.more ? 1 : 0; });
    outer.limit_stream_bytes();
    auto inner = loop.start<std::string>([&](event<std::string> next) {
        if (next.more) {
            most_waiting = std::max(most_waiting, ++passed - received);
            outer.pass_on(std::move(next));
        } else {
            std::move(outer).forward(std::move(next));
        }
    });
    for (int item = 0; item < 20; ++item) {
        REQUIRE(inner.emit(std::string(600'000, 'x')) == emitted::accepted);
    }
    std::move(inner).complete(std::string{});
    run();
    CHECK(received == 20);
    CHECK(most_waiting == 3);
}

TEST_CASE("an item's size is estimated through ranges, optionals, pairs and views of bytes")
{
    struct packed {
        std::string_view text;
        [[nodiscard]] std::string_view bytes() const { return text; }
    };
    const std::string text(1000, 'x');
    CHECK(detail::bytes_outside(7) == 0);
    CHECK(detail::bytes_outside(packed{text}) == 1000);
    CHECK(detail::bytes_outside(std::optional{text}) == 1000);
    CHECK(detail::bytes_outside(std::vector<double>(10)) == 80);
    CHECK(detail::bytes_outside(std::vector{text, text}) == 2 * (sizeof(std::string) + 1000));
    CHECK(detail::bytes_outside(std::map<int, std::string>{{1, text}}) > 1000);
}

} // namespace act::test

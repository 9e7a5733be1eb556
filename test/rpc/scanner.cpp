// The scanner and the reader, held against msgpack-cxx's own unpacker.

#include "rpc/msgpack_rpc/session.hpp"
#include "support/fixture.hpp"

#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/value.hpp>

#include <random>

namespace act::test {
namespace {

/// Makes values in every encoding, including those that no packer would choose.
class value_generator {
public:
    explicit value_generator(unsigned seed) : random_{seed} {}

    std::size_t below(std::size_t bound) { return random_() % bound; }

    // NOLINTNEXTLINE(misc-no-recursion)
    std::string make(int depth)
    {
        const std::size_t count = below(6);
        switch (below(depth == 0 ? 6 : 10)) {
        case 0:
            return marker(below(2) == 0 ? below(0x80) : 0xe0 + below(0x20));
        case 1:
            return marker(std::array{0xc0U, 0xc2U, 0xc3U}.at(below(3)));
        case 2: { // The floats, and then the integers of each width.
            const std::size_t form = below(10);
            return marker(0xca + form) + noise(std::size_t{1} << ((form + 2) % 4));
        }
        case 3:
            return marker(0xa0 + count) + noise(count);
        case 4: { // Binary data, an extension or a string, with each width of length.
            const std::size_t first = std::array{0xc4U, 0xc7U, 0xd9U}.at(below(3));
            const std::size_t form = below(3);
            const std::size_t size = below(form == 0 ? 256 : 600);
            return marker(first + form) + number(size, 1U << form) +
                   noise(size + (first == 0xc7 ? 1 : 0));
        }
        case 5: {
            const std::size_t form = below(5);
            return marker(0xd4 + form) + noise(1 + (std::size_t{1} << form));
        }
        default:
            const bool is_map = below(2) == 0;
            const std::size_t form = below(3);
            std::string bytes =
                form == 2 ? marker((is_map ? 0x80 : 0x90) + count)
                          : marker((is_map ? 0xde : 0xdc) + form) + number(count, 2U << form);
            for (std::size_t left = is_map ? 2 * count : count; left != 0; --left) {
                bytes += make(depth - 1);
            }
            return bytes;
        }
    }

private:
    static std::string marker(std::size_t byte) { return number(byte, 1); }

    static std::string number(std::size_t value, unsigned width)
    {
        std::string bytes;
        while (width-- != 0) {
            bytes += static_cast<char>(value >> (8 * width));
        }
        return bytes;
    }

    std::string noise(std::size_t size)
    {
        std::string bytes(size, '\0');
        std::ranges::generate(bytes, [this] { return static_cast<char>(random_()); });
        return bytes;
    }

    std::mt19937 random_;
};

constexpr rpc::detail::scanner::bounds roomy_bounds{1 << 24, 1 << 16, 1000};

/// Repacked, so that a NaN equals itself. Empty if msgpack-cxx finds no whole value.
std::string unpacked_by_reference(std::string_view input, std::size_t& size)
{
    const std::size_t most = roomy_bounds.items;
    try {
        const msgpack::object_handle found = msgpack::unpack(
            input.data(), input.size(), size, nullptr, nullptr, msgpack::unpack_limit{most, most});
        return std::string{rpc::value::of(found.get()).bytes()};
    } catch (const msgpack::unpack_error&) {
        return {};
    }
}

TEST_CASE("the scanner and reader agree with msgpack::unpack, however the input is split")
{
    const unsigned seed = GENERATE(1U, 2U, 3U);
    value_generator random{seed};
    rpc::detail::scanner scanner{roomy_bounds};
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
        CAPTURE(seed, round);
        std::string input = random.make(3) + random.make(0);
        for (std::size_t damage = round % 2 == 0 ? 0 : 3; damage != 0; --damage) {
            input[random.below(std::min<std::size_t>(input.size(), 40))] =
                static_cast<char>(random.below(256));
        }

        frame found;
        std::size_t before = 0;
        std::size_t given = 0;
        while (found.what == frame::kind::incomplete && given < input.size()) {
            before = given;
            given = std::min(input.size(), given + 1 + random.below(1U << random.below(9)));
            // An exact copy, so that a sanitizer sees a read past its end.
            const std::vector<char> piece(input.data(), input.data() + given);
            found = scanner.scan({piece.data(), piece.size()});
        }

        std::size_t size = 0;
        const std::string wanted = unpacked_by_reference(input, size);
        REQUIRE((found.what == frame::kind::message) == !wanted.empty());
        if (wanted.empty()) {
            ++refused;
            scanner.reset();
            continue;
        }
        REQUIRE(found.size == size);
        REQUIRE(before < size);
        REQUIRE(rpc::detail::reader{input.data()}.skip().size() == size);
        rpc::detail::arena memory;
        REQUIRE(rpc::value::of(rpc::detail::reader{input.data()}.object(memory)).bytes() == wanted);
    }
    CHECK(refused > 20);
    CHECK(refused < 500);
}

TEST_CASE_METHOD(loop_fixture, "a session judges a message alike, whole and a byte at a time")
{
    using rpc::detail::session;
    const auto judge = [&](const rpc::options& bounds, std::string_view input, std::size_t step) {
        session judging{loop, nullptr, bounds, session::side::accepting, {}};
        frame found;
        for (std::size_t given = step;
             found.what == frame::kind::incomplete && given <= input.size(); given += step) {
            const std::vector<char> piece(input.begin(), input.begin() + given);
            found = judging.scan({piece.data(), piece.size()});
        }
        return std::tuple{found.what, found.what > frame::kind::invalid ? found.size : 0, found.id};
    };
    using namespace std::string_literals;
    const std::array envelopes{"\x94\x00\x07\xa1m"s, "\x94\x01\xcd\x01\x02\xc0"s,
                               "\x93\x02\xc4\x01m"s,
                               "\xdc\x00\x04\xd0\x00\x07\xd9\x40"s + std::string(64, 'm')};
    value_generator random{4};
    int accepted = 0;
    for (int round = 0; round < 3000; ++round) {
        CAPTURE(round);
        std::string input = envelopes.at(random.below(envelopes.size())) + random.make(2);
        if (round % 2 == 0) {
            input[random.below(6)] = static_cast<char>(random.below(256));
        }
        input.append(40, '\0');
        const rpc::options bounds{.channel = {.max_message = 1 + random.below(400)},
                                  .max_items = random.below(30),
                                  .max_depth = random.below(5)};
        const auto whole = judge(bounds, input, input.size());
        REQUIRE(whole == judge(bounds, input, 1));
        accepted += std::get<0>(whole) > frame::kind::invalid ? 1 : 0;
    }
    CHECK(accepted > 300);
    CHECK(accepted < 2000);
}

TEST_CASE("a message that comes a byte at a time is never scanned again")
{
    std::string input{rpc::value::of(std::vector<int>(50'000)).bytes()};
    rpc::detail::scanner scanner{roomy_bounds};
    std::size_t given = 3;
    while (scanner.scan({input.data(), given}).what == frame::kind::incomplete) {
        input.at(given++ - 1) = '\xc1'; // A second look at this byte would refuse it.
    }
    CHECK(given == input.size());
}

TEST_CASE("each limit admits a value that just meets it")
{
    const std::string_view four_bytes_four_items_two_deep = "\x92\x91\x01\x02";
    const auto fault = [&](rpc::detail::scanner::bounds most) {
        return rpc::detail::scanner{most}.scan(four_bytes_four_items_two_deep).fault;
    };
    CHECK(fault({4, 4, 2}) == errc{});
    CHECK(fault({3, 4, 2}) == errc::too_large);
    CHECK(fault({4, 3, 2}) == errc::too_large);
    CHECK(fault({4, 4, 1}) == errc::too_deep);
}

TEST_CASE("value::parse takes exactly one valid value")
{
    CHECK(rpc::value::parse("\x92\x01\x02").as<std::vector<int>>() == std::vector{1, 2});
    for (const char* const bytes : {"", "\x92\x01", "\x01\x02", "\xc1", "\xdd\xff\xff\xff\xff"}) {
        CHECK_THROWS_AS(rpc::value::parse(bytes), asio_system_error);
    }
}

} // namespace
} // namespace act::test

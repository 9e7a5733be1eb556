// Typed decoding against msgpack-cxx, on random values and on damaged copies of them.

#include "../../fuzz/support/catalogue.hpp"
#include "support/catch.hpp"

#include <act/rpc/detail/encoding/scanner.hpp>

#include <random>

namespace act::test::decoding_property {
namespace {

class catalogue_maker {
public:
    explicit catalogue_maker(std::uint32_t seed) : random_{seed} {}

    std::size_t below(std::size_t bound) { return random_() % bound; }

    fuzz::catalogue make() // NOLINT(misc-no-recursion): it soon draws a stop.
    {
        fuzz::catalogue made;
        made.entries.resize(below(4) == 0 ? 17 : below(3));
        for (fuzz::catalogue_entry& each : made.entries) {
            each = {text(),
                    number<std::int16_t>(),
                    static_cast<float>(number<int>()) / 8,
                    {number<char>(), 'b', number<char>()},
                    below(2) == 0 ? std::nullopt : std::optional{number<std::uint64_t>()}};
        }
        for (std::size_t left = below(6); left != 0; --left) {
            made.series[text()].push_back(number<std::int64_t>());
        }
        made.mixed = {below(2) == 0, number<int>() / 4.0,
                      std::vector<unsigned char>(below(5), number<unsigned char>())};
        if (below(2) == 0) {
            made.marks = {number<std::uint8_t>(), number<std::uint8_t>()};
            made.changed.emplace(std::chrono::nanoseconds{number<std::int64_t>()});
        }
        if (below(3) == 0) {
            made.next = std::make_shared<fuzz::catalogue>(make());
        }
        return made;
    }

private:
    /// Of any width and either sign.
    template <class T>
    T number()
    {
        const auto bits = static_cast<std::int64_t>(random_());
        return static_cast<T>(bits >> below(64));
    }

    std::string text()
    {
        const std::size_t size = below(8) == 0 ? below(300) : below(3);
        std::string made(size, number<char>());
        return made;
    }

    std::mt19937_64 random_;
};

TEST_CASE("typed decoding agrees with msgpack-cxx")
{
    std::size_t taken = 0;
    std::size_t refused = 0;
    for (std::uint32_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        catalogue_maker maker{seed};
        const fuzz::catalogue original = maker.make();
        msgpack::sbuffer packed;
        msgpack::pack(packed, original);
        const std::string bytes{packed.data(), packed.size()};
        REQUIRE((fuzz::read_by_act(rpc::value_view::trust(bytes)) == rpc::value::of(original)));

        for (int attempt = 0; attempt < 20; ++attempt) {
            std::string damaged = bytes;
            damaged[maker.below(damaged.size())] = static_cast<char>(maker.below(256));
            if (rpc::detail::scanner{rpc::detail::scanner::bounds::of({})}.scan(damaged).what !=
                frame::kind::message) {
                continue;
            }
            const auto ours = fuzz::read_by_act(rpc::value_view::trust(damaged));
            const auto theirs = ours ? fuzz::read_by_msgpack(damaged) : std::nullopt;
            REQUIRE((!theirs || theirs == ours));
            taken += theirs ? 1U : 0U;
            refused += ours ? 0U : 1U;
        }
    }
    CHECK(taken > 500);
    CHECK(refused > 200);
}

} // namespace
} // namespace act::test::decoding_property

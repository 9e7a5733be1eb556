#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/system.hpp"

#include <msgpack.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <limits>
#include <sstream>
#include <tuple>

namespace act::test {
namespace {

struct backorders_fixture {
    static constexpr auto program = ACT_SAMPLES_DIR "/backorders";

    struct worker : child_process {
        explicit worker(const std::vector<std::string>& flags)
            : child_process{command(flags)}, address{read_line()}
        {
            REQUIRE(address.starts_with("listening on 127.0.0.1:"));
            address.erase(0, address.rfind(' ') + 1);
        }

        std::string address;
    };

    static std::vector<std::string> command(std::vector<std::string> flags)
    {
        flags.insert(flags.begin(), program);
        return flags;
    }

    template <class... Values>
    static std::string packed(const Values&... values)
    {
        std::ostringstream bytes;
        (msgpack::pack(bytes, values), ...);
        return std::move(bytes).str();
    }

    /// A cart of one item.
    static std::string cart(auto quantity, auto price, bool backordered = true)
    {
        return "\x92" + packed("ann") + "\x91\x94" + packed("tea", quantity, price, backordered);
    }

    static std::uint64_t total_in(const process_result& ended)
    {
        REQUIRE(ended.err.empty());
        REQUIRE(ended.exit_code == 0);
        const std::uint64_t total = std::stoull(ended.out);
        CHECK(ended.out == std::to_string(total) + "\n");
        return total;
    }

    static std::uint64_t total_of(const std::vector<std::string>& flags)
    {
        return total_in(run_process(command(flags)));
    }

    static void check_refused(const process_result& ended, const std::string& reason)
    {
        CHECK(ended.exit_code == 1);
        CHECK(ended.out.empty());
        CHECK_THAT(ended.err, contains(reason));
        CHECK(std::ranges::count(ended.err, '\n') == 1);
    }

    process_result read(const std::string& bytes, const std::string& user = "") const
    {
        std::ofstream{file, std::ios::binary} << bytes;
        return run_process({program, "--carts", file, "--user", user});
    }

    temporary_folder folder;
    std::string file = folder.path() / "carts";
};

TEST_CASE_METHOD(backorders_fixture, "backorders: totals the carts of a file")
{
    CHECK(total_in(read("")) == 0);

    using line = std::tuple<int, int, int, bool>;
    std::string carts = packed(std::tuple{7, std::vector<line>{{1, 2, 5, true}, {2, 1, 3, true}}},
                               std::tuple{"bob", std::vector<line>{}});
    std::uint64_t anns = 0;
    for (std::uint64_t number = 0; number < 10'000; ++number) {
        carts += cart(number % 5, number * 1000, number % 3 == 0);
        anns += number % 3 == 0 ? number % 5 * number * 1000 : 0;
    }
    CHECK(total_in(read(carts)) == anns + 13);
    CHECK(total_in(read(carts, "ann")) == anns);
    CHECK(total_in(read(carts, "7")) == 13);
}

TEST_CASE_METHOD(backorders_fixture, "backorders: a total is exact, or an error")
{
    constexpr auto most = std::numeric_limits<std::uint64_t>::max();
    CHECK(total_in(read(cart(1, most - 1) + cart(1, 1) + cart(most, most, false))) == most);
    check_refused(read(cart(1, most) + cart(1, 1)), "overflows");
    check_refused(read(cart(1ULL << 32U, 1ULL << 32U)), "overflows");
}

TEST_CASE_METHOD(backorders_fixture, "backorders: names the offset of a damaged cart")
{
    const std::string good = cart(2, 300);
    std::vector<std::string> damaged{cart(-1, 5),
                                     cart(1, -5),
                                     cart(1, 2.5),
                                     cart("1", 5),
                                     packed(3),
                                     packed(std::tuple{"ann"}),
                                     "\x92" + packed("ann") + "\x91\x93" + packed("tea", 1, 5),
                                     "\xc1",
                                     "\xdd\xff\xff\xff\xff",
                                     std::string(100'000, '\x91')};
    for (const std::size_t kept : {std::size_t{1}, std::size_t{3}, good.size() - 1}) {
        damaged.push_back(good.substr(0, kept));
    }
    for (const std::string& bytes : damaged) {
        check_refused(read(good + bytes), "offset " + std::to_string(good.size()) + ":");
    }
}

TEST_CASE_METHOD(backorders_fixture, "backorders: says in one line what is wrong")
{
    check_refused(run_process({program, "--carts", file}), "No such file");
    check_refused(run_process({program, "--carts", folder.path()}), "cannot be read");
    check_refused(run_process({program, "--workers", "127.0.0.1:1"}), "PARTITION=HOST:PORT");
    check_refused(run_process({program, "--workers", "a=127.0.0.1:1", "--carts", file}), "neither");
    check_refused(run_process({program, "--slow", "1"}), "only for a worker");
}

TEST_CASE_METHOD(backorders_fixture, "backorders: workers give the total that one process does")
{
    const std::uint64_t first = total_of({"--count=2000", "--seed=1", "--threads=1"});
    const std::uint64_t second = total_of({"--count=2000", "--seed=2", "--threads=5"});
    CHECK(first != second);

    worker east{{"--worker=east", "--count=2000", "--seed=1"}};
    worker west{{"--worker=west", "--count=2000", "--seed=2"}};
    CHECK(total_of({"--workers", "east=" + east.address + ",west=" + west.address}) ==
          first + second);
    check_refused(
        run_process({program, "--workers", "east=" + east.address + ",west=" + east.address}),
        "missing 1 of 2 partitions: west");

    east.signal(SIGTERM);
    CHECK(east.wait().exit_code == 0);
}

TEST_CASE_METHOD(backorders_fixture, "backorders: a worker that fails midway")
{
    worker east{{"--worker=east", "--count=2000", "--seed=1"}};
    worker west{{"--worker=west", "--count=2000", "--seed=2", "--slow=100"}};
    const std::string both = "east=" + east.address + ",west=" + west.address;
    const auto kill_west_during = [&](const std::string& workers) {
        child_process coordinator{{program, "--workers", workers}};
        CHECK_THAT(west.read_line(), contains("evaluating"));
        west.signal(SIGKILL);
        return coordinator.wait();
    };

    SECTION("is named if it is killed")
    {
        check_refused(kill_west_during(both), "missing 1 of 2 partitions: west");
    }
    SECTION("is named if it is too slow")
    {
        check_refused(run_process({program, "--workers", both, "--timeout=200"}),
                      "west (timed out)");
    }
    SECTION("is replaced by a replica, and counted once")
    {
        const worker spare{{"--worker=west", "--count=2000", "--seed=2"}};
        CHECK(total_in(kill_west_during(both + ",west=" + spare.address)) ==
              total_of({"--count=2000", "--seed=1"}) + total_of({"--count=2000", "--seed=2"}));
    }
}

} // namespace
} // namespace act::test

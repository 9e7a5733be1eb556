#include "server_process.hpp"
#include "support/servers.hpp"

#include <csignal>
#include <deque>

namespace act::test {
namespace {

TEST_CASE("orders: takes orders into a real Redis, with one of three catalogues dead")
{
    const temporary_folder home;
    loopback_server redis = start_redis(home);
    const auto redis_cli = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"redis-cli", "-p", std::to_string(redis.port())});
        return child_process{words}.wait().out;
    };
    REQUIRE(redis_cli({"SET", "token:secret", "ann"}) == "OK\n");
    std::deque<server_process> catalogues;
    std::vector<std::string> flags{"serve", redis.address()};
    while (catalogues.size() < 3) {
        flags.push_back(
            catalogues.emplace_back("orders", std::vector<std::string>{"catalogue"}).address());
    }
    server_process service{"orders", flags};
    const auto buy = [&](const std::string& token, const std::string& item) {
        return child_process{sample_command("orders", {"buy", service.address(), token, item})}
            .wait();
    };

    CHECK(buy("secret", "tea").out == "order 1: 1 tea, 350 cents\n");
    CHECK(redis_cli({"GET", "price:tea"}) == "350\n");
    catalogues.front().signal(SIGKILL);
    CHECK(buy("secret", "coffee").out ==
          "order 1: 1 tea, 350 cents\norder 2: 1 coffee, 420 cents\n");
    CHECK_THAT(buy("secret", "rum").err, contains("there is only tea and coffee"));
    const process_result refused = buy("guess", "tea");
    CHECK(refused.exit_code == 1);
    CHECK_THAT(refused.err, contains("this token is not known"));
    CHECK(redis_cli({"LLEN", "orders:ann"}) == "2\n");

    redis.process().signal(SIGKILL);
    redis.process().wait();
    CHECK(buy("secret", "tea").exit_code == 1);
    service.signal(SIGTERM);
    const process_result served = service.wait();
    CHECK(served.exit_code == 0);
    CHECK_THAT(served.err, contains("\"history\" request="));
    CHECK_THAT(served.err, contains("this token is not known"));
    CHECK_THAT(served.err, !contains("secret"));
}

TEST_CASE("orders: a command that it does not have is one line of error")
{
    const process_result result = child_process{sample_command("orders", {"serve"})}.wait();
    CHECK(result.exit_code == 1);
    CHECK_THAT(result.err, contains("--help"));
}

} // namespace
} // namespace act::test

// The sample `orders`, with three catalogues and a stand-in for Redis on a simulated network.

#include "../../samples/orders/serving.hpp"
#include "sim_fixture.hpp"

#include <deque>
#include <map>

namespace act::test::orders_sample {
namespace {

struct database {
    std::map<std::string, std::string> texts{{"token:secret", "ann"}};
    std::map<std::string, std::vector<std::string>> lists;
    int last_id = 0;
};

/// The server's side of the five commands that the sample sends.
class redis_stand_in : public sample::redis::codec {
public:
    explicit redis_stand_in(database& data) : data_{data} {}

    [[nodiscard]] static bool listens() noexcept { return true; }

    frame scan(std::string_view input)
    {
        const frame found = sample::redis::codec::scan(input);
        return found.what == frame::kind::reply_to_oldest ? frame::message(found.size) : found;
    }

    void on_message(std::string_view bytes)
    {
        std::vector<std::string> words;
        for (std::size_t at = bytes.find('$'); at < bytes.size(); at += words.back().size() + 2) {
            const std::size_t size = std::stoul(std::string{bytes.substr(at + 1, 9)});
            at = bytes.find('\n', at) + 1;
            words.emplace_back(bytes.substr(at, size));
        }
        CHECK_FALSE(line().send_reply([&](byte_buffer& out) { out.append(answer(words)); }));
    }

private:
    static std::string bulk(const std::string& text)
    {
        return fmt::format("${}\r\n{}\r\n", text.size(), text);
    }

    std::string answer(const std::vector<std::string>& words)
    {
        if (words[0] == "GET") {
            return data_.texts.contains(words[1]) ? bulk(data_.texts[words[1]]) : "$-1\r\n";
        }
        if (words[0] == "SET") {
            return bulk(data_.texts[words[1]] = words[2]);
        }
        if (words[0] == "INCR") {
            return fmt::format(":{}\r\n", ++data_.last_id);
        }
        std::vector<std::string>& list = data_.lists[words[1]];
        if (words[0] == "RPUSH") {
            return bulk(list.emplace_back(words[2]));
        }
        const std::size_t first = std::stoul(words[2]);
        const std::size_t end = std::min(list.size(), std::stoul(words[3]) + 1);
        std::string page = fmt::format("*{}\r\n", end - first);
        for (std::size_t index = first; index < end; ++index) {
            page += bulk(list[index]);
        }
        return page;
    }

    database& data_;
};

struct scene : sim_fixture {
    explicit scene(std::uint64_t seed = 1) : sim_fixture{seed, {.split = 0.1}}
    {
        orders::serve_catalogue(catalogue);
        catalogue.intercept([this](rpc::intercepted_call& call) {
            passed_on = call.metadata();
            time_left = call.time_left();
        });
        orders::log_access(server, loop, [this](const std::string& line) { log.push_back(line); });
        orders::authenticate(server, shop);
        orders::serve_orders(server, shop);
    }

    event<orders::order> place(const rpc::peer& caller)
    {
        const recorder<orders::order> seen;
        caller.async_call(orders::api::place, "tea", 2, loop.by_index(seen, {.timeout = 900ms}));
        REQUIRE(world.run_until([&] { return seen.size() != 0; }));
        return seen.only();
    }

    asio::awaitable<std::int64_t> count_history()
    {
        std::int64_t count = 0;
        const auto history = co_await ann.async_call(orders::api::history);
        while (const std::optional<orders::order> next = co_await history.async_next()) {
            count += next->id == count + 1 ? 1 : 0;
        }
        co_return count;
    }

    database data;
    std::deque<channel<redis_stand_in>> connections;
    sim::listener redis = net.listen("redis:1", [this](std::unique_ptr<transport> accepted) {
        connections.emplace_back(loop, std::move(accepted), channel_options{}, data);
    });
    rpc::metadata passed_on;
    timeout time_left;
    rpc::server catalogue{loop};
    std::array<sim::listener, 3> replicas{
        net.listen("a:1", catalogue), net.listen("b:1", catalogue), net.listen("c:1", catalogue)};
    orders::shop shop{loop, "redis:1", {"a:1", "b:1", "c:1"}, from("orders").channel};
    std::vector<std::string> log;
    rpc::server server{loop};
    sim::listener front_door = net.listen("orders:1", server);
    rpc::client client{loop, "orders:1", from("ann")};
    rpc::peer ann = client.with({{"authorization", "secret"}, {"request-id", "7"}});
};

TEST_CASE_METHOD(scene, "orders: the catalogue gets the deadline and the request id, and no token")
{
    CHECK(place(client.with("user", "ann")).error == errc::unauthenticated);
    CHECK(place(ann.with("user", "bob")).value.cents == 700);
    CHECK(data.lists["orders:ann"].size() == 1);
    CHECK(passed_on == rpc::metadata{{"request-id", "7"}});
    CHECK(time_left.duration() < 900ms);
    CHECK(time_left.duration() > 800ms);
    CHECK_THAT(log.at(1), contains(R"("place" request="7" "ok")"));
}

TEST_CASE("orders: no order fails while one catalogue is cut off, and the history has them all")
{
    scene test{GENERATE(1U, 2U, 3U)};
    for (int number = 0; number < 120; ++number) {
        if (number == 20) {
            test.net.partition("orders", "b");
        }
        test.data.texts.erase("price:tea");
        REQUIRE(test.place(test.ann).error == act::error{});
    }
    CHECK(test.world.run(test.count_history()) == 120);
}

TEST_CASE_METHOD(scene, "orders: with Redis cut off, a call ends at its caller's deadline")
{
    CHECK_FALSE(place(ann).error);
    net.partition("orders", "redis");
    CHECK(place(ann).error == errc::timed_out);
    world.run_for(10ms);
    CHECK(log.size() == 2);
    CHECK(loop.stats().pending == 0);
}

} // namespace
} // namespace act::test::orders_sample

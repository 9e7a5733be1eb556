// The client in virtual time, on a network that splits, stalls and resets.

#include "support/catch.hpp"
#include "support/recorder.hpp"

#include <act/channel/detail/link.hpp>
#include <act/nats.hpp>
#include <act/sim.hpp>

#include <fmt/ranges.h>

#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <sstream>

namespace act::test::simulated_nats {

using namespace std::chrono_literals;

/// One connection to as much of a NATS server as calls need. Each subject has one subscriber.
class model_connection : public codec {
public:
    static constexpr id_policy ids = id_policy::in_order();
    /// By their subjects, without a wildcard at the end.
    using subscribers = std::map<std::string, std::pair<std::weak_ptr<multiplexer>, std::string>>;

    explicit model_connection(subscribers& all) : all_{all} {}

    static bool listens() noexcept { return true; }
    void on_open() { send(line(), "INFO {\"max_payload\": 4096}\r\n"); }

    frame scan(std::string_view input)
    {
        start_ = input.find('\n') + 1;
        if (start_ == 0) {
            return frame::incomplete();
        }
        std::istringstream text{std::string{input.substr(0, start_)}};
        words_.assign(std::istream_iterator<std::string>{text}, {});
        return frame::message(start_ +
                              (words_[0].ends_with("PUB") ? std::stoul(words_.back()) + 2 : 0));
    }

    void on_message(std::string_view bytes)
    {
        if (words_[0] == "PING") {
            send(line(), "PONG\r\n");
        } else if (words_[0] == "SUB") {
            all_[words_[1].substr(0, words_[1].find('*'))] = {line().weak_from_this(),
                                                              words_.back()};
        } else if (words_[0].ends_with("PUB")) {
            for (const auto& [subject, subscriber] : all_) {
                if (const auto to = subscriber.first.lock(); to && words_[1].starts_with(subject)) {
                    send(*to, fmt::format("{} {} {} {}\r\n{}", words_[0] == "PUB" ? "MSG" : "HMSG",
                                          words_[1], subscriber.second,
                                          fmt::join(words_.begin() + 2, words_.end(), " "),
                                          bytes.substr(start_)));
                }
            }
        }
    }

private:
    static void send(multiplexer& to, std::string_view text)
    {
        to.send_control([text](byte_buffer& out) { out.append(text); });
    }

    subscribers& all_;
    std::vector<std::string> words_;
    std::size_t start_ = 0;
};

/// A server at "nats:4222".
class model_server {
public:
    model_server(const initiator& loop, sim::network& net)
        : listening_{net.listen("nats:4222", [this, loop](std::unique_ptr<transport> accepted) {
              connections_.push_back(detail::attach(
                  loop,
                  std::make_shared<coded_multiplexer<model_connection>>(
                      loop, channel_options{}, multiplexer::framing::stream, subscribers_),
                  std::move(accepted)));
          })}
    {
    }

private:
    model_connection::subscribers subscribers_;
    std::vector<detail::link> connections_;
    sim::listener listening_;
};

/// When each call ended, and how.
using history = std::vector<std::pair<clock::duration, errc>>;

history run_with_seed(std::uint64_t seed)
{
    sim::world world{seed};
    const proactor loop{world.io()};
    sim::network net{world, {.split = 0.2, .stall = 0.005, .max_stall = 8s, .reset = 0.005}};
    const model_server node{loop, net};

    std::set<int> run;
    rpc::server server{loop};
    server.bind("twice", [&](int number) {
        CHECK(run.insert(number).second);
        return 2 * number;
    });
    const nats::service service{loop, nats::broker{"nats", {.connector = net.connector("back")}},
                                server, "sums"};
    const nats::client client{loop, nats::broker{"nats", {.connector = net.connector("front")}},
                              "sums"};
    history endings(300);
    for (int number = 0; number < 300; ++number) {
        const auto on_end = [&, number](const event<int>& done) {
            auto& ending = endings[static_cast<std::size_t>(number)];
            CHECK(ending.first == clock::duration{});
            CHECK((done.error || done.value == 2 * number));
            ending = {world.elapsed(), done.error ? kind_of(done.error) : errc{}};
        };
        client.async_call<int>("twice", std::tuple{number}, loop.by_index(on_end, {.timeout = 2s}));
        world.run_for(100ms);
    }
    world.run_for(3s);
    CHECK(loop.stats().pending == 0);
    loop.shutdown();
    world.run();
    CHECK(net.stats().open == 0);
    return endings;
}

TEST_CASE("nats: in a simulation each call ends once, runs at most once, and a seed repeats")
{
    std::map<errc, int> outcomes;
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        CAPTURE(seed);
        const history first = run_with_seed(seed);
        CHECK(first == run_with_seed(seed));
        for (const auto& [when, outcome] : first) {
            CHECK(when != clock::duration{});
            ++outcomes[outcome];
        }
    }
    CHECK(outcomes[errc{}] > 1200);
    CHECK(outcomes[errc::disconnected] > 0);
    CHECK(outcomes[errc::timed_out] > 0);
}

/// A client whose server is not there yet.
struct outage {
    explicit outage(const rpc::options& chosen = {})
        : client{loop, nats::broker{"nats", {.connector = net.connector("front")}}, "sums", chosen}
    {
        server.bind("one", [] { return 1; });
    }

    outage(const outage&) = delete;
    outage& operator=(const outage&) = delete;

    ~outage()
    {
        loop.shutdown();
        world.run();
    }

    /// The client is kept out until the service has subscribed.
    void end()
    {
        net.partition("front", "nats");
        node.emplace(loop, net);
        service.emplace(loop, nats::broker{"nats", {.connector = net.connector("back")}}, server,
                        "sums");
        world.run_for(20ms);
        net.heal();
    }

    recorder<int> begin_call(timeout length = {})
    {
        recorder<int> seen;
        client.async_call<int>("one", std::tuple{}, loop.by_index(seen, {.timeout = length}));
        return seen;
    }

    event<int> outcome(const recorder<int>& seen)
    {
        REQUIRE(world.run_until([&] { return seen.size() != 0; }));
        return seen.only();
    }

    void check_fails_at_once(const std::string& cause)
    {
        const time_point began = world.now();
        const act::error error = outcome(begin_call()).error;
        CHECK(error == errc::disconnected);
        CHECK_THAT(error.message(), contains(cause));
        CHECK(world.now() == began);
    }

    sim::world world{1};
    proactor loop{world.io()};
    sim::network net{world};
    std::optional<model_server> node;
    rpc::server server{loop};
    std::optional<nats::service> service;
    nats::client client;
};

TEST_CASE_METHOD(outage, "nats: a call fails at once during the pause, and gets a round after it")
{
    CHECK_THAT(outcome(begin_call()).error.message(), contains("refused"));
    check_fails_at_once("refused");
    check_fails_at_once("refused");
    world.run();
    CHECK(net.stats().refused == 2);
    end();
    world.run_for(1s);
    CHECK(outcome(begin_call()).value == 1);
}

TEST_CASE_METHOD(outage, "nats: no call waits for the round that follows a timeout")
{
    net.partition("front", "nats");
    CHECK_THAT(outcome(begin_call()).error.message(), contains("timed out"));
    for (int count = 0; count < 20; ++count) {
        world.run_for(300ms);
        check_fails_at_once("timed out");
    }
    end();
    world.run_for(2s);
    CHECK(outcome(begin_call()).value == 1);
}

TEST_CASE_METHOD(outage, "nats: a timeout of long ago costs no call")
{
    net.partition("front", "nats");
    world.run_for(1min);
    end();
    CHECK(outcome(begin_call()).value == 1);
}

TEST_CASE("nats: a call that waits for a connection outlasts failed rounds")
{
    outage test{{.channel = {.wait_for_connection = true}}};
    CHECK(test.outcome(test.begin_call(5s)).error == errc::timed_out);
    test.world.run(); // It stops trying.
    const recorder<int> waiting = test.begin_call();
    test.world.run_for(5s);
    test.end();
    CHECK(test.outcome(waiting).value == 1);
}

} // namespace act::test::simulated_nats

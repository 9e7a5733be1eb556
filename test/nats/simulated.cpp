// The client in virtual time, on a network that splits, stalls and resets.

#include "support/catch.hpp"

#include <act/channel/detail/link.hpp>
#include <act/nats.hpp>
#include <act/sim.hpp>

#include <fmt/ranges.h>

#include <iterator>
#include <map>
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

/// When each call ended, and how.
using history = std::vector<std::pair<clock::duration, errc>>;

history run_with_seed(std::uint64_t seed)
{
    sim::world world{seed};
    const proactor loop{world.io()};
    sim::network net{world, {.split = 0.2, .stall = 0.005, .max_stall = 8s, .reset = 0.005}};
    model_connection::subscribers subscribers;
    std::vector<detail::link> connections;
    const sim::listener node = net.listen("nats:4222", [&](std::unique_ptr<transport> accepted) {
        connections.push_back(
            detail::attach(loop,
                           std::make_shared<coded_multiplexer<model_connection>>(
                               loop, channel_options{}, multiplexer::framing::stream, subscribers),
                           std::move(accepted)));
    });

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

} // namespace act::test::simulated_nats

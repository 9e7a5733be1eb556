#include "channel/offline.hpp"
#include "support/child_process.hpp"

#include <fmt/format.h>

#include <random>
#include <set>
#include <sstream>

namespace act::test {
namespace {

/// Lines of `ID TEXT` both ways, so a request is also its own echo. Id 0 means the oldest.
template <id_policy Ids>
struct line_codec : codec {
    static constexpr id_policy ids = Ids;

    static void encode(byte_buffer& out, outgoing_call call, std::string_view text)
    {
        out.append(fmt::format("{} {}\n", call.id, text));
        if (text == "unsendable") {
            throw std::runtime_error{"cannot encode"};
        }
    }

    static frame scan(std::string_view input)
    {
        const std::size_t end = input.find('\n');
        if (end == std::string_view::npos) {
            return frame::incomplete();
        }
        const std::uint64_t id = std::stoull(std::string{input.substr(0, end)});
        return id == 0 ? frame::reply_to_oldest(end + 1) : frame::reply(end + 1, id);
    }

    static void decode(std::string_view bytes, ticket<std::string>& caller)
    {
        bytes.remove_prefix(bytes.find(' ') + 1);
        bytes.remove_suffix(1);
        if (bytes == "unreadable") {
            throw std::runtime_error{"cannot decode"};
        }
        std::move(caller).complete(std::string{bytes});
    }
};

using wide_line = offline<line_codec<id_policy::in_order()>>;
using narrow_line = offline<line_codec<id_policy::counted(4)>>;
constexpr int narrow_ids = 15;

TEST_CASE("multiplexer: calls share one write, and replies come in any order and any pieces")
{
    wide_line net;
    const auto first = net.call("a");
    const auto second = net.call("b");
    CHECK(net.sent() == "1 a\n2 b\n");
    for (const char byte : std::string_view{"2 B\n1 A\n"}) {
        CHECK_FALSE(net.receive({&byte, 1}));
    }
    CHECK(first.result.only().value == "A");
    CHECK(second.result.only().value == "B");
    CHECK(net.line->wants_input() == multiplexer::read_interest::none);
}

TEST_CASE("multiplexer: a queued request that is cancelled or times out is never sent")
{
    wide_line net;
    const auto cancelled = net.call("cancelled");
    const auto kept = net.call("kept");
    const auto late = net.call("late", {.timeout = 1s});
    const auto last = net.call("last");
    net.loop.cancel(cancelled.token);
    net.pass(2s);
    CHECK(net.sent() == "2 kept\n4 last\n");
    net.receive("0 first\n0 second\n");
    CHECK(cancelled.result.only().error == errc::cancelled);
    CHECK(late.result.only().error == errc::timed_out);
    CHECK(kept.result.only().value == "first");
    CHECK(last.result.only().value == "second");
}

TEST_CASE("multiplexer: the reply to a cancelled request is still consumed")
{
    wide_line net;
    const auto cancelled = net.call("a");
    net.sent();
    net.loop.cancel(cancelled.token);
    const auto next = net.call("b");
    net.sent();
    net.receive("0 A\n0 B\n");
    CHECK(cancelled.result.only().error == errc::cancelled);
    CHECK(next.result.only().value == "B");
    CHECK(net.line->strays() == 1);
}

TEST_CASE("multiplexer: a request that was not yet sent cannot be answered")
{
    wide_line net;
    const auto queued = net.call("a");
    net.receive("1 early\n0 early\n");
    CHECK(queued.result.size() == 0);
    CHECK(net.line->strays() == 2);
}

TEST_CASE("multiplexer: a codec's exception fails one call, and shifts no reply")
{
    wide_line net;
    const auto unsent = net.call("unsendable");
    net.line->ask([](byte_buffer&, std::uint64_t) { throw std::runtime_error{"cannot ask"}; });
    const auto unread = net.call("a");
    const auto good = net.call("b");
    CHECK(net.sent() == "3 a\n4 b\n");
    net.receive("0 unreadable\n0 B\n");
    CHECK(unsent.result.only().error.message() == "cannot encode");
    CHECK(unread.result.only().error.message() == "cannot decode");
    CHECK(good.result.only().value == "B");
}

TEST_CASE("multiplexer: calls, bytes, messages and time are bounded")
{
    wide_line net{{.call_timeout = 5s, .max_message = 16, .max_calls = 2, .max_queued = 10}};
    const auto large = net.call(std::string(16, 'x'));
    const auto first = net.call("fills it");
    const auto over_bytes = net.call("b");
    net.sent();
    net.call("c");
    const auto over_calls = net.call("d");
    net.pass(6s);
    CHECK(large.result.only().error == errc::too_large);
    CHECK(over_bytes.result.only().error == errc::overloaded);
    CHECK(over_calls.result.only().error == errc::overloaded);
    CHECK(first.result.only().error == errc::timed_out);
    CHECK(net.receive(std::string(17, '1')) == errc::too_large);
}

TEST_CASE("multiplexer: a loss ends every call, and nothing of them reaches the next connection")
{
    wide_line net;
    const auto written = net.call("a");
    const std::string old_reply = net.sent();
    const auto queued = net.call("b");
    net.line->lost(errc::disconnected);
    net.line->opened();
    const auto fresh = net.call("c");
    const std::string request = net.sent();
    CHECK(request == "3 c\n");
    net.receive(old_reply + request);
    CHECK(written.result.only().error == errc::disconnected);
    CHECK(queued.result.only().error == errc::disconnected);
    CHECK(fresh.result.only().value == "c");
}

TEST_CASE("multiplexer: sixteen-bit ids run out, and come back with their replies")
{
    offline<line_codec<id_policy::counted(16)>> net;
    for (int count = 0; count < 65'535; ++count) {
        net.call("a");
    }
    const auto refused = net.call("b");
    net.sent();
    net.receive("777 a\n");
    CHECK(refused.result.only().error == errc::overloaded);
    net.call("c");
    CHECK(net.sent() == "777 c\n");
}

TEST_CASE("multiplexer: as ids wrap, a late and repeated reply reaches no other call")
{
    const int calls_between = GENERATE(range(0, 3 * narrow_ids));
    CAPTURE(calls_between);
    narrow_line net;
    net.call("late", {.timeout = 1s});
    const std::string late_reply = net.sent();
    net.pass(2s);
    for (int count = 0; count < calls_between; ++count) {
        net.call("between");
        net.receive(net.sent());
    }
    net.receive(late_reply);
    for (int count = 0; count < narrow_ids / 2; ++count) {
        const auto next = net.call("own");
        net.receive(late_reply + net.sent());
        REQUIRE(next.result.only().value == "own");
    }
    CHECK(net.line->strays() == 1 + (narrow_ids / 2));
}

TEST_CASE("multiplexer: a lost datagram's id is random, and returns after a quarantine")
{
    offline<line_codec<id_policy::random(4)>> net{{}, multiplexer::framing::datagrams};
    std::vector<int> ids;
    for (int count = 0; count < narrow_ids; ++count) {
        net.call("lost", {.timeout = 1s});
        ids.push_back(std::stoi(net.sent().substr(sizeof(detail::datagram_prefix))));
    }
    CHECK(std::set<int>(ids.begin(), ids.end()).size() == narrow_ids);
    CHECK_FALSE(std::ranges::is_sorted(ids)); // By chance, once in 15 factorial.
    net.pass(2s);
    const auto refused = net.call("too soon");
    net.pass(31s);
    CHECK(refused.result.only().error == errc::overloaded);
    const auto later = net.call("later");
    const std::string request = net.sent().substr(sizeof(detail::datagram_prefix));
    CHECK_FALSE(net.receive("half a fra"));
    net.receive(request);
    CHECK(later.result.only().value == "later");
}

TEST_CASE("multiplexer: the whole token travels, but never an address")
{
    offline<line_codec<id_policy::whole_token()>> net;
    const auto indexed = net.call("a");
    const std::string request = net.sent();
    CHECK(request == fmt::format("{} a\n", indexed.token.bits()));
    const recorder<std::string> pointed;
    operation<std::string> record{pointed};
    net.line->call(net.loop.start(record), "b");
    CHECK(net.sent() == "2 b\n");
    net.receive("2 b\n" + request + request);
    CHECK(indexed.result.only().value == "a");
    CHECK(pointed.only().value == "b");
    CHECK(net.line->strays() == 1);
}

/// Ends connections when it is told to, and moves no bytes.
struct counting_driver final : multiplexer::io_driver {
    explicit counting_driver(multiplexer& driven) : line{driven} { line.set_driver(this); }
    counting_driver(const counting_driver&) = delete;
    counting_driver& operator=(const counting_driver&) = delete;
    ~counting_driver() { line.set_driver(nullptr); }

    void flush() override {}
    void check_peer_closed() override { ++checks; }
    void close() override {}

    void drop(act::error reason) override
    {
        ++drops;
        line.lost(reason);
    }

    multiplexer& line;
    int drops = 0;
    int checks = 0;
};

TEST_CASE("multiplexer: an endless call does not stop the recovery of unanswered ids")
{
    const int endless_calls = GENERATE(0, 1, 7, narrow_ids);
    narrow_line net{{.call_timeout = timeout::never()}};
    const counting_driver driver{*net.line};
    for (int count = 0; count < narrow_ids; ++count) {
        net.call("a", {.timeout = count < endless_calls ? timeout::never() : 1s});
    }
    net.sent();
    net.pass(1ms);
    CHECK(driver.drops == 0);
    net.pass(2s);
    const bool recovers = endless_calls != narrow_ids;
    CHECK(driver.drops == (endless_calls == 0 ? 1 : 0));
    if (endless_calls != 0) {
        net.call("refused");
        net.pass(1ms);
    }
    CHECK(driver.drops == (recovers ? 1 : 0));
    net.line->opened();
    net.call("next");
    CHECK(net.sent().ends_with(" next\n") == recovers);
}

TEST_CASE("multiplexer: a codec's untyped call gets its context back with the reply")
{
    narrow_line net;
    const std::string kept = "context";
    const auto read = [](multiplexer& /*from*/, std::string_view /*frame*/, any_ticket& caller,
                         const void* context) {
        ticket<std::string>::restore(std::move(caller))
            .complete(*static_cast<const std::string*>(context));
    };
    const recorder<std::string> result;
    net.line->multiplexer::call(
        net.loop.start<std::string>(result), read, &kept,
        [&](byte_buffer& out, outgoing_call call) { net.line->codec().encode(out, call, "a"); });
    CHECK_FALSE(net.receive(net.sent()));
    CHECK(result.only().value == kept);
}

TEST_CASE("multiplexer: check_connection asks the driver only while idle, and queues nothing")
{
    narrow_line net;
    const counting_driver driver{*net.line};
    net.line->check_connection();
    CHECK(driver.checks == 0);
    net.line->mark_idle();
    net.line->check_connection();
    CHECK(driver.checks == 1);
    CHECK_FALSE(net.line->has_output());
}

TEST_CASE("multiplexer: the call that takes the last id is not ended for it")
{
    narrow_line net{{.call_timeout = timeout::never()}};
    const counting_driver driver{*net.line};
    for (int count = 1; count < narrow_ids; ++count) {
        net.call("a", {.timeout = 1s});
    }
    net.sent();
    net.pass(2s);
    net.call("last");
    net.pass(1ms);
    CHECK(driver.drops == 0);
    CHECK(net.sent().ends_with(" last\n"));
}

/// Logs in by answering a challenge, and has the request `use` confirmed.
template <id_policy Ids>
struct login_codec : line_codec<Ids> {
    void on_start() { step(greeting); }

    void encode(byte_buffer& out, outgoing_call call, std::string_view text)
    {
        if (text == "use" || text == "unsendable") {
            this->line().confirm(call);
        }
        line_codec<Ids>::encode(out, call, text);
    }

    void on_answer(std::string_view frame)
    {
        if (frame.ends_with(" challenge\n")) {
            step("response");
        } else if (frame.ends_with(" no\n")) {
            throw std::runtime_error{"refused"};
        }
    }

    void step(std::string_view text)
    {
        this->line().log_in([text](byte_buffer& out, std::uint64_t id) {
            out.append(fmt::format("{} {}\n", id, text));
        });
    }

    std::string greeting = "hello";
};

using login_line = offline<login_codec<id_policy::in_order()>>;

TEST_CASE("multiplexer: calls wait for each step of the login, on every connection")
{
    const bool by_order = GENERATE(false, true);
    login_line net;
    for (int first = 1; first < 10; first += 4) {
        const auto answer = [&](int id, const char* text) {
            net.receive(fmt::format("{} {}\n", by_order ? 0 : first + id, text));
        };
        const auto waiting = net.call("a");
        net.loop.cancel(net.call("withdrawn").token);
        CHECK(net.sent() == fmt::format("{} hello\n", first));
        CHECK_FALSE(net.line->has_output());
        answer(0, "challenge");
        CHECK(net.sent() == fmt::format("{} response\n", first + 3));
        answer(3, "yes");
        CHECK(net.sent() == fmt::format("{} a\n", first + 1));
        answer(1, "A");
        CHECK(waiting.result.only().value == "A");
        net.line->lost(errc::disconnected);
        net.line->opened();
    }
}

TEST_CASE("multiplexer: nothing is sent behind a login that fails")
{
    login_line net{{.max_message = 20}};
    const counting_driver driver{*net.line};
    const auto waiting = net.call("a");
    CHECK_FALSE(net.line->send([](byte_buffer& out) { out.append("0 note\n"); }));
    net.sent();
    SECTION("by a refusal")
    {
        CHECK_THROWS_WITH(net.receive("0 no\n"), "refused");
        CHECK(net.sent().empty());
        byte_buffer unsent;
        net.line->lost(errc::failed, &unsent);
        CHECK(unsent.empty());
    }
    SECTION("by silence")
    {
        net.pass(11s);
        CHECK(net.line->close_reason().message() == "the login timed out");
    }
    SECTION("before it is sent")
    {
        net.line->lost(errc::disconnected);
        net.line->codec().greeting.append(20, 'x');
        net.line->opened();
        net.call("b");
        CHECK(net.sent().empty());
        net.pass(1ms);
        CHECK(net.line->close_reason() == errc::too_large);
    }
    net.run();
    CHECK(waiting.result.only().error == errc::disconnected);
}

TEST_CASE("multiplexer: what follows a confirmed call waits for its reply")
{
    login_line net;
    net.sent();
    net.receive("0 yes\n");
    net.call("unsendable");
    std::vector<login_line::started<std::string>> calls;
    for (const char* const text : {"a", "b", "use", "c", "d", "use", "e"}) {
        calls.push_back(net.call(text));
    }
    for (const std::size_t index : {0U, 2U, 3U}) {
        net.loop.cancel(calls[index].token);
    }
    CHECK(net.sent() == "4 b\n5 use\n");
    net.receive("0 B\n8 early\n");
    CHECK(net.sent().empty());
    net.receive("0 yes\n");
    net.loop.cancel(calls[6].token);
    net.call("f");
    CHECK(net.sent() == "7 d\n8 use\n");
    net.receive("0 D\n0 yes\n");
    CHECK(net.sent() == "10 f\n");
    CHECK(calls[4].result.only().value == "D");
    CHECK(calls[5].result.only().value == "yes");
}

TEST_CASE("multiplexer: a codec's mistakes stop the program, and say what to write")
{
    struct early_codec : line_codec<id_policy::in_order()> {
        early_codec() { line().close(); }
    };
    CHECK_THAT(run_forked([] { const offline<early_codec> net; }).err,
               contains("act: ") && contains("use it in on_start()"));
    CHECK_THAT(run_forked([] { login_line{}.line->codec().step("late"); }).err,
               contains("act: log_in() belongs in on_start()"));
    CHECK_THAT(run_forked([] { byte_buffer{}.resize(1); }).err, contains("call room(count) first"));
}

template <class Net>
void check_random_history(unsigned seed, bool by_order)
{
    Net net;
    std::mt19937 random{seed};
    std::vector<typename Net::template started<std::string>> calls;
    std::vector<std::string> at_peer;
    std::set<std::size_t> withdrawn;
    std::size_t first_queued = 0;
    const auto number_in = [](const std::string& line) {
        return std::stoul(line.substr(line.find(' ')));
    };

    for (int step = 0; step < 2000; ++step) {
        const auto dice = random() % 100;
        if (dice < 35) {
            calls.push_back(
                net.call(std::to_string(calls.size()), {.timeout = 1s * (random() % 9)}));
        } else if (dice < 45 && !calls.empty()) {
            const std::size_t chosen = calls.size() - 1 - (random() % std::min(calls.size(), 8UL));
            if (net.loop.cancel(calls[chosen].token) && chosen >= first_queued) {
                withdrawn.insert(chosen);
            }
        } else if (dice < 60) {
            std::istringstream lines{net.sent()};
            first_queued = calls.size();
            for (std::string line; std::getline(lines, line);) {
                REQUIRE_FALSE(withdrawn.contains(number_in(line)));
                at_peer.push_back((by_order ? "0" + line.substr(line.find(' ')) : line) + '\n');
            }
        } else if (dice < 95 && !at_peer.empty()) {
            const auto reply =
                at_peer.begin() + static_cast<long>(by_order ? 0 : random() % at_peer.size());
            net.run();
            const auto& result = calls[number_in(*reply)].result;
            const bool awaited = result.size() == 0;
            net.receive(by_order || random() % 4 != 0 ? *reply : *reply + *reply);
            REQUIRE(static_cast<bool>(result.only().error) != awaited);
            at_peer.erase(reply);
        } else if (dice == 99) {
            net.line->lost(errc::disconnected);
            net.line->opened();
            at_peer.clear();
        } else {
            net.pass(300ms);
        }
    }
    net.pass(1min);
    for (std::size_t number = 0; number < calls.size(); ++number) {
        const event<std::string>& ended = calls[number].result.only();
        REQUIRE((ended.error || ended.value == std::to_string(number)));
    }
    CHECK(net.line->awaited() == 0);
}

TEST_CASE("multiplexer: in any history, each call ends once and with its own reply")
{
    const unsigned seed = GENERATE(range(1U, 9U));
    CAPTURE(seed);
    check_random_history<narrow_line>(seed, false);
    check_random_history<narrow_line>(seed, true);
    check_random_history<offline<line_codec<id_policy::random(4)>>>(seed, false);
    check_random_history<offline<line_codec<id_policy::whole_token()>>>(seed, seed % 2 == 0);
}

} // namespace
} // namespace act::test

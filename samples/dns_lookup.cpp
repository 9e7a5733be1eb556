// Looks up many names at once over UDP. The channel matches each reply to its query by a random
// 16-bit id and port. This file adds a window and retries, since datagrams get lost, and asks over
// TCP for an answer that does not fit one.

#include "codecs/dns.hpp"
#include "support/command_line.hpp"

#include <act/act.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace dns = sample::dns;

struct settings {
    std::string server;
    std::vector<std::string> names;
    bool ipv6 = false;
    /// A server's socket holds only so many queries, and drops the rest of a burst.
    std::size_t window = 64;
    std::size_t attempts = 4;
    unsigned timeout_ms = 1000;
};

act::endpoint address_of(const act::endpoint& server, act::endpoint::protocol over)
{
    if (server.over() == act::endpoint::protocol::local) {
        throw std::invalid_argument{"--server takes HOST:PORT"};
    }
    return {server.host(), server.port(), over};
}

act::channel_options quick_to_reconnect()
{
    return {.last_backoff = std::chrono::milliseconds{100}};
}

bool went_unanswered(std::error_code error)
{
    return error == act::errc::timed_out || error == act::errc::disconnected;
}

/// Prints each answer as soon as those before it have been printed.
class resolver {
public:
    resolver(const act::initiator& loop, const settings& chosen)
        : loop_{loop},
          chosen_{chosen},
          server_{loop, address_of(chosen.server, act::endpoint::protocol::udp),
                  quick_to_reconnect()},
          answers_(chosen.names.size())
    {
        while (started_ < std::min(chosen.window, answers_.size())) {
            look_up(started_++, server_);
        }
    }

    [[nodiscard]] std::size_t failures() const { return failures_; }

private:
    template <class Codec>
    void look_up(std::size_t index, act::channel<Codec>& server)
    {
        const dns::query query{chosen_.names[index],
                               chosen_.ipv6 ? dns::record::aaaa : dns::record::a};
        act::async_retry<dns::addresses>(
            loop_,
            {.attempts = chosen_.attempts,
             .attempt_timeout = std::chrono::milliseconds{chosen_.timeout_ms},
             .retry_if = went_unanswered},
            [&server, query](std::size_t /*attempt*/, act::child_tag<dns::addresses> attempt) {
                server.template async_call<dns::addresses>(query, std::move(attempt));
            },
            loop_.by_index([this, index, &server](act::event<dns::addresses> answer) {
                if (answer.error == act::errc::too_large && server.line()->carries_datagrams()) {
                    server_has_spoken_ = true;
                    look_up(index, tcp_server());
                    return;
                }
                if (went_unanswered(answer.error)) {
                    answer.error = no_answer(answer.error, server.close_reason());
                }
                on_answer(index, std::move(answer));
            }));
    }

    act::channel<dns::tcp_codec>& tcp_server()
    {
        if (!tcp_server_) {
            tcp_server_.emplace(loop_, address_of(chosen_.server, act::endpoint::protocol::tcp),
                                quick_to_reconnect());
        }
        return *tcp_server_;
    }

    void on_answer(std::size_t index, act::event<dns::addresses> answer)
    {
        server_has_spoken_ |= !answer.error || answer.error == act::errc::failed;
        // Every other name would wait just as long, for the same result.
        if (went_unanswered(answer.error) && !server_has_spoken_ &&
            ++unanswered_ == chosen_.window) {
            throw std::runtime_error{answer.error.message()};
        }
        answers_[index] = std::move(answer);
        for (; printed_ < answers_.size() && answers_[printed_]; ++printed_) {
            print(chosen_.names[printed_], *answers_[printed_]);
        }
        if (started_ < answers_.size()) {
            look_up(started_++, server_);
        }
    }

    void print(const std::string& name, const act::event<dns::addresses>& answer)
    {
        if (answer.error) {
            ++failures_;
            fmt::print(stderr, "dns_lookup: {}: {}\n", name, answer.error.message());
        } else {
            fmt::print("{} {}\n", name, answer.value.front().to_string());
        }
    }

    [[nodiscard]] act::error no_answer(const act::error& error,
                                       const act::error& close_reason) const
    {
        const act::error& cause = error == act::errc::timed_out ? error : close_reason;
        return {error, fmt::format("no answer from {}: {}", chosen_.server, cause.message())};
    }

    act::initiator loop_;
    const settings& chosen_;
    act::channel<dns::codec> server_;
    std::optional<act::channel<dns::tcp_codec>> tcp_server_;
    std::vector<std::optional<act::event<dns::addresses>>> answers_;
    std::size_t started_ = 0;
    std::size_t printed_ = 0;
    std::size_t failures_ = 0;
    std::size_t unanswered_ = 0;
    bool server_has_spoken_ = false;
};

void look_up_all(const settings& chosen)
{
    asio::io_context io;
    const act::proactor loop{io};
    resolver names{loop, chosen};
    io.run();
    if (std::fflush(stdout) != 0) {
        throw std::system_error{errno, std::system_category(), "cannot write the answers"};
    }
    if (names.failures() != 0) {
        throw std::runtime_error{
            fmt::format("{} of {} names failed", names.failures(), chosen.names.size())};
    }
}

} // namespace

int main(int argc, char** argv)
{
    settings chosen;
    return sample::command_line{"dns_lookup", "Prints NAME ADDRESS for each name, in order."}
        .required("server", "The DNS server, as HOST:PORT", chosen.server)
        .flag("ipv6", "Ask for IPv6 addresses", chosen.ipv6)
        .option("window", "Queries in flight", chosen.window, 1, 4096)
        .option("attempts", "Tries for each name", chosen.attempts, 1, 100)
        .option("timeout-ms", "How long each try waits", chosen.timeout_ms, 1, 60'000)
        .positionals("NAME", chosen.names)
        .run(argc, argv, [&] { look_up_all(chosen); });
}

// Talks to memcached, which carries each call's token as its opaque flag and hands it back. All the
// commands go out in one write.

#include "codecs/memcached.hpp"
#include "support/command_line.hpp"

#include <act/act.hpp>

#include <fmt/format.h>

#include <chrono>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace memcached = sample::memcached;

struct command {
    std::string_view verb;
    std::string_view key;
    std::string_view value;
};

/// Reads them all first, so that a mistake in the last does not leave the others done.
std::vector<command> parse_commands(std::span<const std::string> words)
{
    std::vector<command> commands;
    while (!words.empty()) {
        const std::string& verb = words.front();
        const std::size_t size = verb == "set" ? 3 : 2;
        if ((verb != "get" && verb != "set" && verb != "delete") || words.size() < size) {
            throw std::invalid_argument{
                fmt::format("expected get KEY, set KEY VALUE or delete KEY at {:?}", verb)};
        }
        commands.push_back({verb, words[1], size == 3 ? words[2] : std::string_view{}});
        words = words.subspan(size);
    }
    return commands;
}

class cache_session {
public:
    cache_session(const act::initiator& loop, const act::endpoint& server)
        : loop_{loop}, cache_{loop, server, {.call_timeout = std::chrono::seconds{5}}}
    {
    }

    void start(const command& given)
    {
        const std::string_view key = given.key;
        if (given.verb == "get") {
            cache_.async_call<std::optional<std::string>>(
                memcached::get{key},
                loop_.by_index([this, key](act::event<std::optional<std::string>> done) {
                    report(key, done.error, done.value);
                }));
            return;
        }
        const auto on_done = [this, key](const char* outcome) {
            return loop_.by_index([this, key, outcome](act::event<bool> done) {
                report(key, done.error,
                       done.value ? std::optional<std::string>{outcome} : std::nullopt);
            });
        };
        if (given.verb == "set") {
            cache_.async_call<bool>(memcached::set{key, given.value}, on_done("stored"));
        } else {
            cache_.async_call<bool>(memcached::erase{key}, on_done("deleted"));
        }
    }

    [[nodiscard]] std::size_t failures() const { return failures_; }

private:
    void report(std::string_view key, act::error error, const std::optional<std::string>& outcome)
    {
        if (error == act::errc::disconnected) {
            throw std::runtime_error{cache_.close_reason().message()};
        }
        if (outcome) {
            fmt::print("{} {}\n", key, *outcome);
        } else {
            ++failures_;
            fmt::print(stderr, "memcached_client: {:?}: {}\n", key,
                       error ? error.message() : "not found");
        }
    }

    act::initiator loop_;
    act::channel<memcached::codec> cache_;
    std::size_t failures_ = 0;
};

void run_commands(const act::endpoint& server, const std::vector<command>& commands)
{
    if (server.over() == act::endpoint::protocol::udp) {
        throw std::invalid_argument{"--server takes HOST:PORT or unix:PATH"};
    }
    asio::io_context io;
    const act::proactor loop{io};
    cache_session session{loop, server};
    for (const command& each : commands) {
        session.start(each);
    }
    io.run();
    if (session.failures() != 0) {
        throw std::runtime_error{
            fmt::format("{} of {} commands failed", session.failures(), commands.size())};
    }
}

} // namespace

int main(int argc, char** argv)
{
    std::string server;
    std::vector<std::string> words;
    return sample::command_line{"memcached_client",
                                "Runs commands on memcached: get KEY, set KEY VALUE, delete KEY."}
        .required("server", "The server, as HOST:PORT or unix:PATH", server)
        .positionals("COMMAND", words)
        .run(argc, argv, [&] { run_commands(server, parse_commands(words)); });
}

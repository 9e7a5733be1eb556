// Redis's RESP2. It has no ids: replies come in the order of their commands. Each new connection
// gets the login and database of the last before any other command is written to it.
#pragma once

#include "redis_state.hpp"

#include <act/channel/multiplexer.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

namespace sample::redis {

struct reply {
    /// `error` is seen only inside an array. A reply that is itself an error fails its call.
    enum class kind : std::uint8_t { nil, text, integer, array, error };

    kind type = kind::nil;
    std::string text = {};
    std::int64_t integer = 0;
    std::vector<reply> elements = {};
};

class codec : public act::codec {
public:
    static constexpr act::id_policy ids = act::id_policy::in_order();

    /// A command and its arguments, which may hold any bytes.
    void encode(act::byte_buffer& out, act::outgoing_call call, command words)
    {
        if (!has_one_reply(words)) {
            throw act::explain(act::errc::bad_arguments,
                               "the command does not have exactly one reply");
        }
        const std::optional<settings::kind> changed = settings::kind_of(words);
        if (has_word(words, 0, "RESET") || (changed && transaction_.is_open())) {
            throw act::explain(act::errc::bad_arguments,
                               "the effect of RESET, or of a setting inside MULTI, could not be "
                               "restored on the next connection");
        }
        transaction_.admit(words);
        const std::size_t start = out.size();
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("*{}\r\n"), words.size());
        for (const std::string_view word : words) {
            fmt::format_to(std::back_inserter(out), FMT_COMPILE("${}\r\n"), word.size());
            out.append(word);
            out.append("\r\n");
        }
        if (changed && out.size() - start <= line().options().max_message) {
            settings_.propose(*changed, out.view().substr(start));
            line().confirm(call);
        }
    }

    /// Goes on from where it last stopped, so a reply that trickles in is still read only once.
    act::frame scan(std::string_view input)
    {
        for (; at_.values_owed != 0; --at_.values_owed) {
            const std::size_t end = input.find("\r\n", std::max(at_.next, at_.searched));
            if (end == std::string_view::npos) {
                at_.searched = input.size() - 1;
                return act::frame::incomplete();
            }
            const std::optional<head> found = read_head(input.substr(at_.next, end - at_.next));
            if (!found) {
                return act::frame::invalid("the input is not RESP2");
            }
            at_.next = end + 2 + found->bytes();
            at_.values_owed += found->elements();
        }
        const std::size_t size = at_.next;
        if (size <= input.size()) {
            at_ = {};
        }
        return act::frame::reply_to_oldest(size);
    }

    static void decode(std::string_view frame, act::ticket<reply>& caller)
    {
        reply value = take_value(frame, 0);
        if (value.type == reply::kind::error) {
            std::move(caller).fail(act::explain(act::errc::failed, value.text));
        } else {
            std::move(caller).complete(std::move(value));
        }
    }

    void on_start()
    {
        for (const std::string& request : settings_.current()) {
            if (!request.empty()) {
                line().log_in(
                    [&](act::byte_buffer& out, std::uint64_t /*id*/) { out.append(request); });
            }
        }
    }

    /// Throws, and so fails the commands that wait, if they would run in another database or state.
    void on_answer(std::string_view frame)
    {
        const bool accepted = !frame.starts_with('-') && frame != "+QUEUED\r\n";
        const bool is_needed =
            line().is_logging_in() || settings_.settle(accepted) == settings::kind::database;
        if (is_needed && !accepted) {
            throw act::explain(act::errc::failed, take_value(frame, 0).text);
        }
    }

    void on_close(act::error /*reason*/)
    {
        at_ = {};
        settings_.accept_unanswered();
        transaction_.lose();
    }

private:
    /// The first line of a value.
    struct head {
        char type;
        std::int64_t number = 0;

        [[nodiscard]] std::size_t bytes() const
        {
            return type == '$' && number >= 0 ? static_cast<std::size_t>(number) + 2 : 0;
        }

        [[nodiscard]] std::size_t elements() const
        {
            return type == '*' && number >= 0 ? static_cast<std::size_t>(number) : 0;
        }
    };

    static std::optional<head> read_head(std::string_view line)
    {
        if (line.starts_with('+') || line.starts_with('-')) {
            return head{line.front()};
        }
        if (line.find_first_of(":$*") != 0) {
            return std::nullopt;
        }
        head found{line.front()};
        const char* const end = line.data() + line.size();
        const auto [stop, error] = std::from_chars(line.data() + 1, end, found.number);
        const bool fits = found.type == ':' || (found.number >= -1 && found.number <= INT32_MAX);
        return error == std::errc{} && stop == end && fits ? std::optional{found} : std::nullopt;
    }

    static reply take_value(std::string_view& rest, int depth)
    {
        if (depth > 64) {
            throw std::system_error{act::errc::too_deep};
        }
        const std::string_view line = rest.substr(0, rest.find("\r\n"));
        const head found = read_head(line).value();
        const std::string_view bulk = rest.substr(line.size() + 2, found.bytes());
        rest.remove_prefix(line.size() + 2 + bulk.size());
        if (found.type == ':') {
            return {.type = reply::kind::integer, .integer = found.number};
        }
        if (found.number < 0) {
            return {};
        }
        if (found.type == '*') {
            reply array{reply::kind::array};
            while (array.elements.size() < found.elements()) {
                array.elements.push_back(take_value(rest, depth + 1));
            }
            return array;
        }
        return {found.type == '-' ? reply::kind::error : reply::kind::text,
                std::string{found.type == '$' ? bulk.substr(0, bulk.size() - 2) : line.substr(1)}};
    }

    /// After a command with no reply, or several, every later reply would go to the wrong caller.
    static bool has_one_reply(command words)
    {
        static constexpr std::string_view unpaired[] = {
            "SUBSCRIBE",    "PSUBSCRIBE", "SSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE",
            "SUNSUBSCRIBE", "MONITOR",    "SYNC",       "PSYNC",       "REPLCONF"};
        const bool mutes = has_word(words, 0, "CLIENT") && has_word(words, 1, "REPLY");
        return !words.empty() && !mutes &&
               std::ranges::none_of(
                   unpaired, [&](std::string_view name) { return has_word(words, 0, name); });
    }

    struct progress {
        std::size_t next = 0;
        std::size_t searched = 0;
        std::size_t values_owed = 1;
    };

    progress at_;
    settings settings_;
    transaction transaction_;
};

} // namespace sample::redis

// What Redis remembers of a connection, kept so that the next connection can be made the same.
#pragma once

#include <act/core/error.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sample::redis {

using command = std::span<const std::string_view>;

/// Whether the word at `index` is `name`, in any case.
inline bool has_word(command words, std::size_t index, std::string_view name)
{
    return index < words.size() &&
           std::ranges::equal(
               words[index], name, {}, [](unsigned char c) { return std::toupper(c); });
}

/// The commands that have set up the connection, such as AUTH and SELECT, as they were encoded.
class settings {
public:
    /// In the order in which they are restored.
    enum class kind : std::uint8_t { login, database, name, replica_reads };

    static std::optional<kind> kind_of(command words)
    {
        if (has_word(words, 0, "AUTH") || (has_word(words, 0, "HELLO") && is_login(words))) {
            return kind::login;
        }
        if (has_word(words, 0, "SELECT")) {
            return kind::database;
        }
        if (has_word(words, 0, "CLIENT") && has_word(words, 1, "SETNAME")) {
            return kind::name;
        }
        if (has_word(words, 0, "READONLY") || has_word(words, 0, "READWRITE")) {
            return kind::replica_reads;
        }
        return std::nullopt;
    }

    void propose(kind changed, std::string_view request)
    {
        proposed_.emplace_back(changed, request);
    }

    /// Takes the server's answer to the oldest proposal, and returns what that was about.
    kind settle(bool accepted)
    {
        auto [changed, request] = std::move(proposed_.front());
        proposed_.pop_front();
        if (accepted) {
            current_.at(static_cast<std::size_t>(changed)) = std::move(request);
        }
        return changed;
    }

    /// Later commands count on a change that was not refused, so it is made on the next connection.
    void accept_unanswered()
    {
        while (!proposed_.empty()) {
            settle(true);
        }
    }

    /// An empty one was never set.
    [[nodiscard]] std::span<const std::string> current() const { return current_; }

private:
    static bool is_login(command hello)
    {
        return has_word(hello, 1, "2") &&
               (has_word(hello, 2, "AUTH") || has_word(hello, 4, "AUTH"));
    }

    std::array<std::string, 4> current_;
    std::deque<std::pair<kind, std::string>> proposed_;
};

/// A transaction cannot be restored. Once its connection is lost, the rest of it is refused, or its
/// commands would run one by one and unwatched.
class transaction {
public:
    [[nodiscard]] bool is_open() const { return queueing_; }

    /// Follows each command that is about to be sent, and throws for one that may not be.
    void admit(command words)
    {
        const bool begins = has_word(words, 0, "MULTI");
        const bool watches = has_word(words, 0, "WATCH");
        if (lost_ && queueing_ && (begins || watches)) { // The program is starting over.
            *this = {};
        }
        const bool ends = has_word(words, 0, "EXEC") || has_word(words, 0, "DISCARD");
        const bool is_refused = lost_ && (queueing_ || begins || ends);
        if (ends || (!queueing_ && has_word(words, 0, "UNWATCH"))) {
            *this = {};
        }
        watching_ |= watches && !queueing_;
        queueing_ |= begins;
        if (is_refused) {
            throw act::explain(act::errc::disconnected,
                               "the connection was lost inside a transaction, which fails up to "
                               "its EXEC or DISCARD");
        }
    }

    void lose() { lost_ = queueing_ || watching_; }

private:
    bool watching_ = false;
    bool queueing_ = false;
    bool lost_ = false;
};

} // namespace sample::redis

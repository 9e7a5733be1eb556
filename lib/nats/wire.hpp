// The text of NATS's client protocol: what a server sends, and the form of a message.
#pragma once

#include <act/channel/codec.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace act::nats::detail {

/// A view of a message's headers, as lines of `Name: value`.
struct header_lines {
    std::string_view text = {};

    /// `value` must be as `header_text` gives it.
    static void add(std::string& lines, std::string_view name, std::string_view value);
    static void add(std::string& lines, std::string_view name, std::uint64_t value);

    /// Removes the first line, and returns its name and value.
    std::pair<std::string_view, std::string_view> take_first() noexcept;
    [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
    /// None unless the value is all digits.
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
};

/// As much of `text` as a header carries: one line, short, with no space around it, and not empty.
[[nodiscard]] std::string header_text(std::string_view text);

struct message {
    std::string_view subject = {};
    std::string_view reply = {};
    header_lines headers = {};
    std::string_view data = {};
    /// It is the server's notice that a request had no subscriber.
    bool has_no_responders = false;

    /// What counts against a server's `max_payload`.
    [[nodiscard]] std::size_t payload_size() const noexcept;
};

/// A copy of a message that has to wait.
struct stored_message {
    std::string subject;
    std::string reply;
    std::string headers;
    std::string data;
    time_point arrived;

    stored_message(const message& of, time_point now)
        : subject{of.subject},
          reply{of.reply},
          headers{of.headers.text},
          data{of.data},
          arrived{now}
    {
    }

    [[nodiscard]] message view() const noexcept { return {subject, reply, {headers}, data}; }
    [[nodiscard]] std::size_t size() const noexcept
    {
        return sizeof *this + subject.size() + reply.size() + headers.size() + data.size();
    }
};

struct server_operation {
    /// The first word of its line, such as `MSG`, `INFO` or `-ERR`, and the rest.
    std::string_view verb;
    std::string_view text;
    /// Of a `MSG` or `HMSG`.
    std::uint64_t subscription = 0;
    std::optional<message> delivered;
};

/// Reads what starts `input`. It gives a `frame::message` once that is whole.
[[nodiscard]] frame parse(std::string_view input, server_operation& found);

/// Appends a `PUB` or an `HPUB`.
void write_message(byte_buffer& out, const message& outgoing);

} // namespace act::nats::detail

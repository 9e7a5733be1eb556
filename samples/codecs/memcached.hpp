// memcached's meta protocol. The whole token travels as each request's opaque flag.
#pragma once

#include <act/channel/multiplexer.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>
#include <string>

namespace sample::memcached {

/// Gives a `std::optional<std::string>`.
struct get {
    std::string_view key;
};

/// Gives a `bool`: whether it was stored.
struct set {
    std::string_view key;
    std::string_view value;
};

/// Gives a `bool`: whether it was there.
struct erase {
    std::string_view key;
};

class codec : public act::codec {
public:
    static constexpr act::id_policy ids = act::id_policy::whole_token();

    static void encode(act::byte_buffer& out, act::outgoing_call call, get request)
    {
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("mg {} v O{:x}\r\n"),
                       checked(request.key), call.id);
    }

    static void encode(act::byte_buffer& out, act::outgoing_call call, set request)
    {
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("ms {} {} O{:x}\r\n"),
                       checked(request.key), request.value.size(), call.id);
        out.append(request.value);
        out.append("\r\n");
    }

    static void encode(act::byte_buffer& out, act::outgoing_call call, erase request)
    {
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("md {} O{:x}\r\n"),
                       checked(request.key), call.id);
    }

    static act::frame scan(std::string_view input)
    {
        const std::size_t end = input.substr(0, longest_line).find("\r\n");
        if (end == std::string_view::npos) {
            return input.size() < longest_line ? act::frame::incomplete() : not_memcached;
        }
        const std::string_view line = input.substr(0, end);
        std::size_t size = end + 2;
        if (std::uint32_t length = 0; line.starts_with("VA ")) {
            if (!parse(line.substr(3), length, 10)) {
                return not_memcached;
            }
            size += std::size_t{length} + 2;
            if (size <= input.size() && input.substr(size - 2, 2) != "\r\n") {
                return not_memcached;
            }
        } else if (is_error(line) || line == "MN" || line == "EN") {
            // No opaque, which a miss has only since 1.6.18. But the server answers in order.
            return act::frame::reply_to_oldest(size);
        }
        const std::size_t flag = line.find(" O");
        std::uint64_t opaque = 0;
        return flag != std::string_view::npos && parse(line.substr(flag + 2), opaque, 16)
                   ? act::frame::reply(size, opaque)
                   : not_memcached;
    }

    static void decode(std::string_view frame, act::ticket<std::optional<std::string>>& caller)
    {
        const std::size_t start = status(frame).size() + 2;
        std::optional<std::string> value;
        if (frame.starts_with("VA ")) {
            value.emplace(frame.substr(start, frame.size() - start - 2));
        }
        std::move(caller).complete(std::move(value));
    }

    static void decode(std::string_view frame, act::ticket<bool>& caller)
    {
        std::move(caller).complete(status(frame).starts_with("HD") || frame.starts_with("VA "));
    }

    bool probe()
    {
        line().ask([](act::byte_buffer& out, std::uint64_t /*id*/) { out.append("mn\r\n"); });
        return true;
    }

private:
    static constexpr std::size_t longest_line = 512;
    static constexpr act::frame not_memcached =
        act::frame::invalid("the input is not memcached's meta protocol");

    /// A space or a newline would end the key, and the rest would be taken as flags or a command.
    static std::string_view checked(std::string_view key)
    {
        if (key.empty() || key.size() > 250 ||
            std::ranges::any_of(key, [](unsigned char c) { return c <= ' ' || c == 0x7f; })) {
            throw act::explain(act::errc::bad_arguments,
                               "a key has 1 to 250 bytes, and no spaces or control characters");
        }
        return key;
    }

    template <class Number>
    static bool parse(std::string_view text, Number& number, int base)
    {
        const auto [stop, error] =
            std::from_chars(text.data(), text.data() + text.size(), number, base);
        return error == std::errc{} && (stop == text.data() + text.size() || *stop == ' ');
    }

    static bool is_error(std::string_view line)
    {
        return line.starts_with("ERROR") || line.starts_with("CLIENT_ERROR") ||
               line.starts_with("SERVER_ERROR");
    }

    /// The first line. If that is an error, it is thrown, which fails the call.
    static std::string_view status(std::string_view frame)
    {
        const std::string_view line = frame.substr(0, frame.find("\r\n"));
        if (is_error(line)) {
            throw act::explain(act::errc::failed, line);
        }
        return line;
    }
};

} // namespace sample::memcached

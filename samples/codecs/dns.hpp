// DNS address queries. As RFC 5452 asks, a forged datagram has to guess a random id and a random
// port, and repeat the question.
#pragma once

#include <act/channel/multiplexer.hpp>

#include <asio/ip/address.hpp>

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

namespace sample::dns {

enum class record : std::uint8_t { a = 1, cname = 5, aaaa = 28 };

struct query {
    /// In any case, with or without the last dot.
    std::string_view name;
    record type = record::a;
};

/// Never empty: a name with no address fails its call.
using addresses = std::vector<asio::ip::address>;

/// Over UDP. An answer that does not fit fails as `errc::too_large`: ask again with `tcp_codec`.
class codec : public act::codec {
public:
    static constexpr act::id_policy ids = act::id_policy::random_with_port(16);

    void encode(act::byte_buffer& out, act::outgoing_call call, query asked)
    {
        using namespace std::string_view_literals;
        const std::string question =
            wire_name(asked.name) + '\0' + static_cast<char>(asked.type) + '\0' + '\1';
        out.push_back(static_cast<char>(call.id >> 8));
        out.push_back(static_cast<char>(call.id));
        out.append("\1\0\0\1\0\0\0\0\0\0"sv); // Recursion is wanted, and one question follows.
        out.append(question);
        questions_[call.id] = question;
    }

    /// A reply to another question is dropped, so the call still waits for the true one.
    [[nodiscard]] act::frame scan(std::string_view datagram) const
    {
        if (datagram.size() < header_size || (number_at(datagram, 2) & 0xf800) != 0x8000 ||
            number_at(datagram, 4) != 1) {
            return act::frame::invalid("not a DNS reply");
        }
        const auto asked = questions_.find(number_at(datagram, 0));
        if (asked == questions_.end() ||
            lowered(datagram.substr(header_size, asked->second.size())) != asked->second) {
            return act::frame::invalid("not the question that was asked");
        }
        return act::frame::reply(datagram.size(), asked->first);
    }

    void decode(std::string_view reply, act::ticket<addresses>& caller)
    {
        questions_.erase(number_at(reply, 0));
        const std::size_t flags = number_at(reply, 2);
        if ((flags & 0x200) != 0) { // RFC 2181, section 9: no part of it is to be used.
            refuse(act::errc::too_large, "the answer does not fit a datagram");
        }
        if (const std::size_t code = flags & 0xf; code != 0) {
            refuse(act::errc::failed, code == 3   ? "no such name"
                                      : code == 5 ? "the server refused the query"
                                                  : fmt::format("the server gave error {}", code));
        }
        std::size_t at = header_size;
        std::string wanted = take_name(reply, at);
        const auto type = static_cast<record>(number_at(reply, at));
        at += 4;
        addresses found;
        for (std::size_t left = number_at(reply, 6); left != 0; --left) {
            const bool is_wanted =
                take_name(reply, at) == wanted && number_at(reply, at + 2) == internet;
            const std::size_t kind = number_at(reply, at);
            std::size_t start = at + 10;
            const std::string_view data = slice(reply, start, number_at(reply, at + 8));
            at = start + data.size();
            if (is_wanted && kind == static_cast<std::size_t>(record::cname)) {
                wanted = take_name(reply, start);
            } else if (is_wanted && kind == static_cast<std::size_t>(type)) {
                found.push_back(type == record::a ? to_address<asio::ip::address_v4>(data)
                                                  : to_address<asio::ip::address_v6>(data));
            }
        }
        if (found.empty()) {
            refuse(act::errc::failed, "the name has no address");
        }
        std::move(caller).complete(std::move(found));
    }

protected:
    static std::size_t number_at(std::string_view reply, std::size_t at, std::size_t size = 2)
    {
        std::size_t number = 0;
        for (const char byte : slice(reply, at, size)) {
            number = number << 8 | static_cast<unsigned char>(byte);
        }
        return number;
    }

private:
    /// The class of a record.
    static constexpr std::size_t internet = 1;
    static constexpr std::size_t header_size = 12;
    static constexpr std::size_t longest_name = 255;

    [[noreturn]] static void refuse(act::errc kind, std::string_view cause)
    {
        throw act::explain(kind, cause);
    }

    static std::string_view slice(std::string_view reply, std::size_t at, std::size_t size)
    {
        if (at + size > reply.size()) {
            refuse(act::errc::malformed, "the reply is cut short");
        }
        return reply.substr(at, size);
    }

    static std::string lowered(std::string_view text)
    {
        std::string lower{text};
        for (char& c : lower) {
            c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        }
        return lower;
    }

    /// Each label after its length, and then an empty one.
    static std::string wire_name(std::string_view name)
    {
        std::string wire;
        do {
            const std::string_view label = name.substr(0, name.find('.'));
            if (label.empty() || label.size() > 63 ||
                wire.size() + label.size() + 2 > longest_name ||
                std::ranges::any_of(label, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
                refuse(act::errc::bad_arguments, "a name is up to 253 ASCII characters with no "
                                                 "spaces, in labels of 1 to 63");
            }
            wire += static_cast<char>(label.size()) + lowered(label);
            name.remove_prefix(std::min(label.size() + 1, name.size()));
        } while (!name.empty());
        return wire + '\0';
    }

    /// Undoes compression, and moves `at` past the name. The steps are counted, as pointers can
    /// loop.
    static std::string take_name(std::string_view reply, std::size_t& at)
    {
        std::string name;
        std::size_t next = at;
        bool jumped = false;
        for (std::size_t steps = 0; steps < longest_name && name.size() < longest_name; ++steps) {
            const std::size_t length = number_at(reply, next, 1);
            const bool is_pointer = length >= 0xc0;
            at = jumped ? at : next + (is_pointer ? 2 : length + 1);
            if (is_pointer) {
                next = number_at(reply, next) & 0x3fff;
                jumped = true;
                continue;
            }
            name += slice(reply, next, length + 1);
            next += length + 1;
            if (length == 0) {
                return lowered(name);
            }
        }
        refuse(act::errc::malformed, "a name in the reply does not end");
    }

    template <class Address>
    static asio::ip::address to_address(std::string_view data)
    {
        typename Address::bytes_type bytes{};
        if (data.size() != bytes.size()) {
            refuse(act::errc::malformed, "an address has the wrong size");
        }
        std::ranges::copy(data, bytes.begin());
        return Address{bytes};
    }

    /// By id, so at most 65,535. An unanswered one stays until its id is used again.
    std::unordered_map<std::uint64_t, std::string> questions_;
};

/// Over TCP, where each message follows its length.
class tcp_codec : public codec {
public:
    static constexpr act::id_policy ids = act::id_policy::counted(16);

    void encode(act::byte_buffer& out, act::outgoing_call call, query asked)
    {
        act::byte_buffer message;
        codec::encode(message, call, asked);
        out.push_back(static_cast<char>(message.size() >> 8));
        out.push_back(static_cast<char>(message.size()));
        out.append(message.view());
    }

    [[nodiscard]] act::frame scan(std::string_view input) const
    {
        const std::size_t size = 2 + (input.size() < 2 ? 0 : number_at(input, 0));
        if (input.size() < size) {
            return act::frame::incomplete(size);
        }
        act::frame found = codec::scan(input.substr(2, size - 2));
        found.size = size;
        return found;
    }

    void decode(std::string_view reply, act::ticket<addresses>& caller)
    {
        codec::decode(reply.substr(2), caller);
    }
};

} // namespace sample::dns

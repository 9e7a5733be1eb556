#pragma once

#include <act/asio.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

// Only declared, since Asio's sockets would add a tenth to the compile time of <act/act.hpp>.

namespace ACT_ASIO_NAMESPACE::ip {
class tcp;
template <class Protocol>
class basic_endpoint;
} // namespace ACT_ASIO_NAMESPACE::ip

namespace ACT_ASIO_NAMESPACE::local {
class stream_protocol;
template <class Protocol>
class basic_endpoint;
} // namespace ACT_ASIO_NAMESPACE::local

namespace act {

/// Where to listen or connect: `HOST:PORT`, `[IPV6]:PORT`, `udp:HOST:PORT`, `unix:PATH` or
/// `nats:SUBJECT`. Only a `connector` reaches the last.
class endpoint {
public:
    enum class protocol : std::uint8_t { tcp, udp, local, nats };

    endpoint() = default;

    /// Throws `std::invalid_argument`, with the cause. White space around the text and `//` after
    /// the scheme are allowed, as are `tcp:` and a bare absolute path.
    endpoint(std::string_view text);
    endpoint(const std::string& text) : endpoint{std::string_view{text}} {}
    endpoint(const char* text) : endpoint{std::string_view{text}} {}

    endpoint(std::string host, std::uint16_t port, protocol over = protocol::tcp);
    endpoint(const asio::ip::basic_endpoint<asio::ip::tcp>& address);
    endpoint(const asio::local::basic_endpoint<asio::local::stream_protocol>& address);

    [[nodiscard]] protocol over() const noexcept { return over_; }

    /// A name, a numeric address, the path of a Unix socket, or a subject.
    [[nodiscard]] const std::string& host() const noexcept { return host_; }
    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

    [[nodiscard]] std::string to_string() const;

    /// Throws unless the host is a numeric address, as it is in what `listen` returns.
    operator asio::ip::basic_endpoint<asio::ip::tcp>() const;

    friend bool operator==(const endpoint&, const endpoint&) = default;

private:
    std::string host_;
    std::uint16_t port_ = 0;
    protocol over_ = protocol::tcp;
};

} // namespace act

template <>
struct fmt::formatter<act::endpoint> : fmt::formatter<fmt::string_view> {
    template <class Context>
    auto format(const act::endpoint& where, Context& context) const
    {
        return formatter<fmt::string_view>::format(where.to_string(), context);
    }
};

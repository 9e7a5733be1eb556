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
/// `SCHEME:NAME`. The last form is for protocols that address by name, and not by socket.
class endpoint {
public:
    enum class protocol : std::uint8_t { tcp, udp, local, named };

    endpoint() = default;

    /// Throws `std::invalid_argument`, with the cause. White space around the text and `//` after
    /// the scheme are allowed, as are `tcp:` and a bare absolute path.
    endpoint(std::string_view text);
    endpoint(const std::string& text) : endpoint{std::string_view{text}} {}
    endpoint(const char* text) : endpoint{std::string_view{text}} {}

    endpoint(std::string host, std::uint16_t port, protocol over = protocol::tcp);
    endpoint(const asio::ip::basic_endpoint<asio::ip::tcp>& address);
    endpoint(const asio::local::basic_endpoint<asio::local::stream_protocol>& address);

    /// `SCHEME:NAME`, for any name.
    [[nodiscard]] static endpoint named(std::string scheme, std::string name);

    /// From now on, text of the form `SCHEME:NAME` parses as a named endpoint. `SCHEME:4222` stays
    /// a host and port. It may be called from any thread, and during static initialisation. It
    /// returns true, so that it can initialise a variable.
    static bool add_scheme(std::string_view scheme);

    [[nodiscard]] protocol over() const noexcept { return over_; }
    /// Empty unless the endpoint is named.
    [[nodiscard]] const std::string& scheme() const noexcept { return scheme_; }

    /// A host name, a numeric address, the path of a Unix socket, or the name after a scheme.
    [[nodiscard]] const std::string& host() const noexcept { return host_; }
    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

    [[nodiscard]] std::string to_string() const;

    /// Throws unless the host is a numeric address, as it is in what `listen` returns.
    operator asio::ip::basic_endpoint<asio::ip::tcp>() const;

    friend bool operator==(const endpoint&, const endpoint&) = default;

private:
    std::string scheme_;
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

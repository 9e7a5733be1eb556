#include <act/channel/endpoint.hpp>

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(local/stream_protocol.hpp)

#include <sys/un.h>

#include <charconv>
#include <mutex>
#include <set>
#include <stdexcept>

namespace act {
namespace {

class scheme_set {
public:
    void add(std::string_view scheme)
    {
        const std::scoped_lock lock{mutex_};
        schemes_.emplace(scheme);
    }

    [[nodiscard]] bool contains(std::string_view scheme)
    {
        const std::scoped_lock lock{mutex_};
        return schemes_.contains(scheme);
    }

private:
    std::mutex mutex_;
    std::set<std::string, std::less<>> schemes_;
};

/// Never destroyed, since the destructor of a static object may parse an endpoint.
scheme_set& added_schemes()
{
    static auto* const schemes = new scheme_set;
    return *schemes;
}

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool take_scheme(std::string_view& text, std::string_view scheme)
{
    if (!text.starts_with(scheme)) {
        return false;
    }
    text.remove_prefix(scheme.size());
    if (text.starts_with("//")) {
        text.remove_prefix(2);
    }
    return true;
}

} // namespace

endpoint::endpoint(std::string_view text)
{
    const auto refuse = [text](std::string_view cause) {
        return std::invalid_argument{fmt::format("bad address {:?}: {}", text, cause)};
    };
    std::string_view rest = trimmed(text);
    if (rest.find('\0') != std::string_view::npos) {
        throw refuse("it has a null character");
    }
    if (take_scheme(rest, "unix:") || rest.starts_with('/')) {
        if (rest.empty() || rest.size() >= sizeof(sockaddr_un::sun_path)) {
            throw refuse(
                fmt::format("a path has 1 to {} bytes", sizeof(sockaddr_un::sun_path) - 1));
        }
        over_ = protocol::local;
        host_ = rest;
        return;
    }
    if (const std::size_t colon = rest.find(':'); colon != std::string_view::npos) {
        const std::string_view scheme = rest.substr(0, colon);
        const std::string_view name = rest.substr(colon + 1);
        const bool is_port = name.find_first_not_of("0123456789") == std::string_view::npos;
        if (!is_port && !name.starts_with("//") && added_schemes().contains(scheme)) {
            *this = named(std::string{scheme}, std::string{name});
            return;
        }
    }
    if (take_scheme(rest, "udp:")) {
        over_ = protocol::udp;
    } else if (!take_scheme(rest, "tcp:") && rest.find("://") != std::string_view::npos) {
        throw refuse("the scheme must be tcp, udp or unix, or have the form SCHEME:NAME");
    }

    const std::size_t colon = rest.rfind(':');
    if (colon == std::string_view::npos || colon == 0 || rest.ends_with(']')) {
        throw refuse("expected HOST:PORT");
    }
    std::string_view host = rest.substr(0, colon);
    if (host.size() > 2 && host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find_first_of(":[]") != std::string_view::npos) {
        throw refuse("write an IPv6 address as [ADDRESS]:PORT");
    }
    // Such a host could not resolve, and its printed form would name another endpoint.
    if (host.find_first_of("/[] \t\r\n") != std::string_view::npos) {
        throw refuse("a host has no slash, bracket or white space");
    }
    host_ = host;

    const char* const end = rest.data() + rest.size();
    const auto [stop, error] = std::from_chars(rest.data() + colon + 1, end, port_);
    if (error != std::errc{} || stop != end) {
        throw refuse("the port must be a number from 0 to 65535");
    }
}

endpoint::endpoint(std::string host, std::uint16_t port, protocol over)
    : host_{std::move(host)}, port_{port}, over_{over}
{
}

endpoint::endpoint(const asio::ip::tcp::endpoint& address)
    : endpoint{address.address().to_string(), address.port()}
{
}

endpoint::endpoint(const asio::local::stream_protocol::endpoint& address)
    : endpoint{address.path(), 0, protocol::local}
{
}

endpoint endpoint::named(std::string scheme, std::string name)
{
    endpoint made{std::move(name), 0, protocol::named};
    made.scheme_ = std::move(scheme);
    return made;
}

bool endpoint::add_scheme(std::string_view scheme)
{
    added_schemes().add(scheme);
    return true;
}

std::string endpoint::to_string() const
{
    if (over_ == protocol::local) {
        return (host_.starts_with("//") ? "unix://" : "unix:") + host_;
    }
    if (over_ == protocol::named) {
        return scheme_ + ':' + host_;
    }
    const bool looks_like_scheme = host_ == "tcp" || host_ == "udp" || host_ == "unix";
    const char* const scheme = over_ == protocol::udp ? "udp:" : looks_like_scheme ? "tcp:" : "";
    return host_.find(':') == std::string::npos ? fmt::format("{}{}:{}", scheme, host_, port_)
                                                : fmt::format("{}[{}]:{}", scheme, host_, port_);
}

endpoint::operator asio::ip::tcp::endpoint() const
{
    return {asio::ip::make_address(host_), port_};
}

} // namespace act

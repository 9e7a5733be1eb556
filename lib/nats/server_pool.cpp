#include "nats/server_pool.hpp"

#include "nats/key_files.hpp"

#include <act/channel/endpoint.hpp>
#include <act/channel/tls.hpp>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <random>
#include <ranges>
#include <stdexcept>

namespace act::nats::detail {
namespace {

/// nats.c would have the whole process, and its children, ignore SIGPIPE. The only thread that
/// writes to its sockets here blocks that signal instead.
void open_library()
{
    static std::once_flag opened;
    std::call_once(opened, [] {
        struct sigaction before = {};
        sigaction(SIGPIPE, nullptr, &before);
        static_cast<void>(nats_Open(-1)); // A failure shows again at the next call.
        sigaction(SIGPIPE, &before, nullptr);
    });
}

/// nats.c puts names and credentials between quotes in its first line, without escaping them.
void require_plain_text(std::string_view text)
{
    if (std::ranges::any_of(text,
                            [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; })) {
        throw std::invalid_argument{"bad NATS options: a name or a credential has a quote, a "
                                    "backslash or a control character"};
    }
}

struct parsed_urls {
    std::vector<std::string> servers;
    std::string user_info;
    bool wants_tls = false;
};

// No message quotes a URL: a mistyped one may have a password anywhere.
parsed_urls parse_urls(std::string_view urls)
{
    parsed_urls parsed;
    for (const auto part : std::views::split(urls, ',')) {
        std::string_view url{part.begin(), part.end()};
        url.remove_prefix(std::min(url.find_first_not_of(" \t\r\n"), url.size()));
        url = url.substr(0, url.find_last_not_of(" \t\r\n/") + 1);
        if (const std::size_t end = url.find("://"); end != std::string_view::npos) {
            if (!url.starts_with("nats://") && !url.starts_with("tls://")) {
                throw std::invalid_argument{"bad NATS URL: the scheme must be nats or tls"};
            }
            parsed.wants_tls |= url.starts_with("tls");
            url.remove_prefix(end + 3);
        }
        const std::size_t host = url.rfind('@') + 1;
        const std::string_view user_info = url.substr(0, host == 0 ? 0 : host - 1);
        if (!parsed.servers.empty() && user_info != parsed.user_info) {
            throw std::invalid_argument{"bad NATS URL: all must have the same credentials"};
        }
        parsed.user_info = user_info;
        std::string address{url.substr(host)};
        if (address.find(':') == std::string::npos || address.ends_with(']')) {
            address += ":4222";
        }
        try {
            parsed.servers.push_back("nats://" + endpoint{"tcp:" + address}.to_string());
        } catch (const std::invalid_argument&) {
            throw std::invalid_argument{"bad NATS URL: expected nats://HOST:PORT"};
        }
    }
    if (parsed.servers.empty()) {
        throw std::invalid_argument{"bad NATS URL: it is empty"};
    }
    return parsed;
}

void set_credentials(natsOptions* settings, credentials given, const std::string& user_info)
{
    if (const std::size_t colon = user_info.find(':'); colon != std::string::npos) {
        given.user = user_info.substr(0, colon);
        given.password = user_info.substr(colon + 1);
    } else if (!user_info.empty()) {
        given.token = user_info;
    }
    require_plain_text(given.user + given.password + given.token + given.nkey);
    if (!given.user.empty()) {
        require_setting(
            natsOptions_SetUserInfo(settings, given.user.c_str(), given.password.c_str()));
    }
    if (!given.token.empty()) {
        require_setting(natsOptions_SetToken(settings, given.token.c_str()));
    }
}

void set_tls(natsOptions* settings, const tls_options& given, bool wanted)
{
    if (!given.ca_file.empty()) {
        wanted = true;
        require_setting(natsOptions_LoadCATrustedCertificates(settings, given.ca_file.c_str()));
    }
    if (!given.certificate_file.empty() || !given.key_file.empty()) {
        wanted = true;
        require_setting(natsOptions_LoadCertificatesChain(settings, given.certificate_file.c_str(),
                                                          given.key_file.c_str()));
        try { // nats.c accepts a key of another algorithm than its certificate.
            static_cast<void>(act::tls::server({given.certificate_file, given.key_file}));
        } catch (const std::system_error& error) {
            throw std::invalid_argument{fmt::format("bad NATS options: {}", error.what())};
        }
    }
    if (!given.host.empty()) {
        wanted = true;
        const std::string name = given.host.substr(0, given.host.find_last_not_of('.') + 1);
        require_setting(natsOptions_SetExpectedHostname(settings, name.c_str()));
    }
    if (wanted) {
        require_setting(natsOptions_SetSecure(settings, true));
    }
}

} // namespace

void require_setting(natsStatus status)
{
    if (status != NATS_OK) {
        throw std::invalid_argument{"bad NATS options: " + describe_status(status)};
    }
}

std::string describe_status(natsStatus status)
{
    natsStatus last = NATS_OK;
    const char* const detailed = nats_GetLastError(&last);
    std::string_view text =
        detailed != nullptr && last == status ? detailed : natsStatus_GetText(status);
    if (const std::size_t place = text.find("): "); place != std::string_view::npos) {
        text.remove_prefix(text.starts_with('(') ? place + 3 : 0); // Its source file and line.
    }
    return std::string{text};
}

server_pool::server_pool(std::string_view urls, const broker_options& chosen)
{
    parsed_urls parsed = parse_urls(urls);
    given_ = std::move(parsed.servers);
    std::ranges::shuffle(given_, std::random_device{});
    urls_.assign(given_.begin(), given_.end());

    open_library();
    natsOptions* made = nullptr;
    require_setting(natsOptions_Create(&made));
    settings_.reset(made);
    if (!chosen.name.empty()) {
        require_plain_text(chosen.name);
        require_setting(natsOptions_SetName(made, chosen.name.c_str()));
    }
    set_credentials(made, chosen.credentials, parsed.user_info);
    set_keys(made, chosen.credentials, key_file_);
    set_tls(made, chosen.tls, parsed.wants_tls);
    if (chosen.configure) {
        chosen.configure(made);
    }
}

std::string server_pool::next()
{
    urls_.push_back(std::move(urls_.front()));
    urls_.pop_front();
    return urls_.back();
}

void server_pool::learn(const std::vector<std::string>& discovered)
{
    const std::string current = urls_.back();
    std::vector<std::string> all = given_;
    all.insert(all.end(), discovered.begin(), discovered.end());
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    std::erase(all, current);
    // So that a node's clients spread over the others.
    std::ranges::shuffle(all, std::random_device{});
    urls_.assign(all.begin(), all.end());
    urls_.push_back(current);
}

} // namespace act::nats::detail

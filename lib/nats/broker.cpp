#include "channel/percent_decode.hpp"
#include "nats/broker_state.hpp"
#include "nats/login.hpp"
#include "nats/subject.hpp"

#include <ranges>
#include <stdexcept>

namespace act::nats {
namespace {

/// Returns whether one asks for TLS. No error quotes a URL, which may have a password anywhere.
bool read_urls(std::string_view urls, detail::broker_state& into)
{
    const auto refuse = [](const char* cause) {
        return std::invalid_argument{fmt::format("bad NATS URL: {}", cause)};
    };
    bool wants_tls = false;
    std::string_view user_info;
    for (const auto part : std::views::split(urls, ',')) {
        std::string_view url{part.begin(), part.end()};
        url.remove_prefix(std::min(url.find_first_not_of(" \t\r\n"), url.size()));
        url = url.substr(0, url.find_last_not_of(" \t\r\n/") + 1);
        if (url.starts_with("nats://") || url.starts_with("tls://")) {
            wants_tls |= url.starts_with("tls");
            url.remove_prefix(url.find("://") + 3);
        } else if (url.find("://") != std::string_view::npos) {
            throw refuse("the scheme must be nats or tls");
        }
        const std::size_t host = url.rfind('@') + 1;
        const std::string_view own = url.substr(0, host == 0 ? 0 : host - 1);
        if (std::exchange(user_info, own) != own && !into.servers.empty()) {
            throw refuse("all must have the same credentials");
        }
        try {
            into.servers.push_back(detail::server_at(std::string{url.substr(host)}));
        } catch (const std::invalid_argument&) {
            throw refuse("expected nats://HOST:PORT");
        }
    }
    if (into.servers.empty()) {
        throw refuse("it is empty");
    }
    credentials& given = into.options.credentials;
    if (const std::size_t colon = user_info.find(':'); colon != std::string_view::npos) {
        given.user = act::detail::percent_decode(user_info.substr(0, colon));
        given.password = act::detail::percent_decode(user_info.substr(colon + 1));
    } else if (!user_info.empty()) {
        given.token = act::detail::percent_decode(user_info);
    }
    return wants_tls;
}

} // namespace

endpoint detail::server_at(std::string address)
{
    if (address.find(':') == std::string::npos || address.ends_with(']')) {
        address += ":4222";
    }
    return {"tcp:" + address};
}

broker::broker(std::string_view urls, const broker_options& chosen)
    : state_{std::make_shared<detail::broker_state>()}
{
    state_->options = chosen;
    const bool wants_tls = read_urls(urls, *state_);
    detail::check_login(state_->options);
    detail::valid_subject(chosen.inbox_prefix);
    const auto& [ca_file, certificate_file, key_file, host] = chosen.tls;
    if (wants_tls || !(ca_file + certificate_file + key_file + host).empty()) {
        try {
            state_->tls = tls::client({ca_file, certificate_file, key_file, host});
        } catch (const std::runtime_error& error) {
            throw std::invalid_argument{fmt::format("bad NATS options: {}", error.what())};
        }
    }
}

std::string broker::server() const
{
    if (!state_->epoch.is_inherited()) {
        const std::scoped_lock held{state_->mutex};
        for (const auto& entry : state_->loops) {
            if (!entry.server.empty()) {
                return entry.server;
            }
        }
    }
    return {};
}

act::error broker::last_error() const
{
    if (state_->epoch.is_inherited()) {
        return act::detail::inherited_error("nats::broker");
    }
    const std::scoped_lock held{state_->mutex};
    return state_->last_error;
}

} // namespace act::nats

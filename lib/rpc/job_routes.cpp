#include "rpc/job_routes.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <system_error>

namespace act::rpc::detail {
namespace {

bool can_call_back(const peer& origin) noexcept
{
    return origin.is_connected() && !origin.is_brokered();
}

} // namespace

void job_routes::allow(const endpoint& address)
{
    if (address.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"results need a stream, and not UDP"};
    }
    const std::string& host = address.host();
    const bool is_family = address.over() == endpoint::protocol::named && host.ends_with(".*");
    allowed_.try_emplace(
        address.to_string(),
        is_family ? endpoint::named(address.scheme(), host.substr(0, host.size() - 2)) : address);
}

job_routes::allowed_address* job_routes::find_allowed(const std::string& named)
{
    if (const auto found = allowed_.find(named); found != allowed_.end()) {
        return &found->second;
    }
    // One client serves a whole family of names, however many consumers come.
    if (const std::size_t last = named.rfind('.') + 1; last != 0) {
        if (const auto found = allowed_.find(named.substr(0, last) + '*');
            found != allowed_.end() && found->second.address.over() == endpoint::protocol::named) {
            return &found->second;
        }
    }
    return nullptr;
}

bool job_routes::exists(const peer& origin, const std::string& named)
{
    return can_call_back(origin) || allows(named);
}

job_routes::route job_routes::find(const peer& origin, const std::string& named)
{
    if (can_call_back(origin)) {
        return {origin, {}};
    }
    if (allowed_address* const found = find_allowed(named)) {
        return {dial(*found), allowed_.contains(named) ? std::string{}
                                                       : named.substr(named.rfind('.') + 1) + '.'};
    }
    throw explain(errc::disconnected,
                  fmt::format("the consumer {}, and its address {:?} is not allowed",
                              origin.is_brokered() ? "has no connection" : "has gone", named));
}

const peer& job_routes::dial(allowed_address& allowed)
{
    auto& [address, connection] = allowed;
    return connection ? *connection : connection.emplace(loop_, address, dialling_);
}

} // namespace act::rpc::detail

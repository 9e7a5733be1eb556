#include "rpc/job_routes.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <system_error>

namespace act::rpc::detail {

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

job_routes::route job_routes::find(const peer& origin, const std::string& named)
{
    if (origin.is_connected() && !origin.is_brokered()) {
        return {origin, {}};
    }
    if (const auto found = allowed_.find(named); found != allowed_.end()) {
        return {dial(found->second), {}};
    }
    // One client serves a whole family of names, however many consumers come.
    if (const std::size_t last = named.rfind('.') + 1; last != 0) {
        if (const auto found = allowed_.find(named.substr(0, last) + '*');
            found != allowed_.end() && found->second.address.over() == endpoint::protocol::named) {
            return {dial(found->second), named.substr(last) + '.'};
        }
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

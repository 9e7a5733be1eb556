#pragma once

#include <act/rpc/client.hpp>

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace act::rpc::detail {

/// Finds the route from a provider back to a job's consumer: the connection that the job came on,
/// or else one to an address that the provider allows.
class job_routes {
public:
    struct route {
        const peer& consumer;
        /// Goes before a method's name: the part of a name that a `*` stood for.
        std::string prefix;
    };

    job_routes(initiator loop, options dialling)
        : loop_{std::move(loop)}, dialling_{std::move(dialling)}
    {
    }

    void allow(const endpoint& address);

    /// Whether results may be sent to the address that a reference names.
    [[nodiscard]] bool allows(const std::string& named) { return find_allowed(named) != nullptr; }
    [[nodiscard]] bool exists(const peer& origin, const std::string& named);

    /// Throws `act::system_error` if there is none. An accepted connection cannot reconnect, so
    /// with no allowed address the error ends the retries.
    [[nodiscard]] route find(const peer& origin, const std::string& named);

private:
    struct allowed_address {
        explicit allowed_address(endpoint given) : address{std::move(given)} {}

        endpoint address;
        /// Made when it is first needed, and shared by all results for this address.
        std::optional<client> connection;
    };

    [[nodiscard]] allowed_address* find_allowed(const std::string& named);
    const peer& dial(allowed_address& allowed);

    initiator loop_;
    options dialling_;
    std::map<std::string, allowed_address> allowed_;
};

} // namespace act::rpc::detail

#pragma once

#include <act/nats/broker.hpp>
#include <act/rpc/client.hpp>

#include <string>

namespace act::nats {

/// An `rpc::client` whose call of method `m` is a request on `SUBJECT.m`.
///
/// It stays open while the broker comes and goes. A notification that no server is known to have
/// goes to its own `on_notification_error` hook. Nothing calls the methods that are bound here.
class client : public rpc::client {
public:
    /// Throws `std::invalid_argument` for a bad subject. Calls may be made at once.
    client(const initiator& loop, const broker& through, const std::string& subject,
           const rpc::options& chosen = {});
};

} // namespace act::nats

#include "nats/calling.hpp"
#include "nats/pump.hpp"

#include <act/nats/broker.hpp>

namespace act::nats {

broker::broker(std::string_view urls, const broker_options& chosen)
    : pump_{detail::pump::start(urls, chosen)}
{
}

rpc::options broker::dialling(rpc::options chosen) const
{
    chosen.channel.connector = [self = *this, chosen](const initiator& loop,
                                                      const endpoint& remote) {
        std::unique_ptr<transport> connected;
        if (remote.over() == endpoint::protocol::named) {
            connected = std::make_unique<detail::calling>(loop, self, remote.host(), chosen);
        } else if (chosen.channel.connector) {
            connected = chosen.channel.connector(loop, remote);
        }
        return connected;
    };
    return chosen;
}

std::string broker::server() const
{
    return pump_->server();
}

act::error broker::last_error() const
{
    return pump_->last_error();
}

} // namespace act::nats

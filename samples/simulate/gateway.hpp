#pragma once

#include "process.hpp"

#include <array>

namespace simulation {

/// Passes any call on to a back end, as a link of a forwarded or a nested chain.
class gateway final : public process {
public:
    gateway(stage& on, std::size_t index)
        : process{on, gateway_hosts.at(index)},
          upstream_{{{loop_, address_of(back_end_hosts[0]), rpc_options()},
                     {loop_, address_of(back_end_hosts[1]), rpc_options()}}}
    {
        using act::rpc::value;
        server_.bind_any([this](act::ticket<value> call, const act::rpc::request& request) {
            const act::rpc::client& next = random_.pick(upstream_);
            if (random_.chance(0.5)) {
                next.forward_call(std::move(call), request.method, request.params);
            } else {
                next.async_call<value>(request.method, request.params,
                                       act::on_behalf_of(loop_, std::move(call)));
            }
            stage_.interrupt();
        });
    }

private:
    std::array<act::rpc::client, 2> upstream_;
};

} // namespace simulation

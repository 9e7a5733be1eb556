#pragma once

#include "process.hpp"

#include <array>

namespace simulation {

/// Passes any call on to a back end, as a link of a forwarded or a nested chain.
class gateway final : public process {
public:
    gateway(stage& on, std::size_t index) : process{on, gateway_hosts.at(index)}
    {
        connect(0);
        connect(1);
        using act::rpc::value;
        server_.bind_any([this](act::ticket<value> call, const act::rpc::request& request) {
            const act::rpc::client& next = *random_.pick(upstream_);
            if (random_.chance(0.5)) {
                next.forward_call(std::move(call), request.method, request.params);
            } else {
                next.async_call<value>(request.method, request.params,
                                       act::on_behalf_of(loop_, std::move(call)));
            }
            stage_.interrupt();
        });
    }

    void replace_part() override
    {
        stage_.book.event("move", "destroy a client", host_);
        connect(random_.below(2));
    }

private:
    void connect(std::size_t index)
    {
        upstream_.at(index).emplace(loop_, address_of(back_end_hosts.at(index)), rpc_options());
    }

    std::array<std::optional<act::rpc::client>, 2> upstream_;
};

} // namespace simulation

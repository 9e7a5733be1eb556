#pragma once

#include "calls/asio_sides.hpp"
#include "calls/demand.hpp"
#include "calls/framed_server.hpp"
#include "calls/map_client.hpp"
#include "calls/messages.hpp"
#include "calls/scenario.hpp"
#include "calls/sockets.hpp"
#include "harness/check.hpp"

#include <cstddef>
#include <deque>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace bench::calls {

/// The hand-written clients, gateways and server of a scenario, connected.
template <class Connection>
class framed_ends {
public:
    using client = map_client<Connection>;

    explicit framed_ends(const scenario& setup) : setup_{setup}, sides_{setup, setup.polling}
    {
        connector sockets{setup};
        client* upstream = nullptr;
        const auto connect = [&](const asio::any_io_executor& from, std::deque<client>& owner) {
            auto pair = sockets.connect<typename Connection::stream>(from, sides_.server());
            servers_.emplace_back(setup, std::move(pair.server), upstream);
            return &owner.emplace_back(std::move(pair.client));
        };
        while (upstreams_.size() < setup.gateways) {
            upstream = connect(sides_.server(), upstreams_);
        }
        while (clients_.size() < setup.connections) {
            connect(sides_.client(), clients_);
        }
    }

    asio_sides& sides() { return sides_; }
    client& first_client() { return clients_.front(); }

    /// Meets the demand with callbacks.
    void call_back(demand& calls)
    {
        with_message(setup_, [&]<class Message>(Message message) {
            std::vector<caller<Message>> callers;
            callers.reserve(clients_.size());
            for (auto& each : clients_) {
                callers.push_back({&each, &message, &calls});
            }
            sides_.run(calls, [&](std::size_t place) { callers[place % callers.size()].call(); });
        });
    }

private:
    template <class Message>
    struct caller {
        client* line;
        Message* message;
        demand* calls;

        void call() const
        {
            const auto number = calls->next_call();
            line->async_call(message->encoded_request(number),
                             [this, number](std::error_code error, std::string_view reply) {
                                 check(error);
                                 message->check_encoded_reply(number, reply);
                                 if (calls->finish(number)) {
                                     call();
                                 }
                             });
        }
    };

    scenario setup_;
    asio_sides sides_;
    std::deque<client> clients_;
    std::deque<client> upstreams_;
    // Closed first, so that TIME_WAIT holds the server's one port and not the clients' thousands.
    std::deque<framed_server<Connection>> servers_;
};

} // namespace bench::calls

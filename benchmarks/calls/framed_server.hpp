#pragma once

#include "calls/map_client.hpp"
#include "calls/messages.hpp"
#include "calls/order.hpp"
#include "calls/scenario.hpp"
#include "calls/shuffler.hpp"
#include "harness/check.hpp"

#include <cstdint>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

namespace bench::calls {

/// The hand-written server's end of one connection. Given an `upstream`, it is a gateway to that.
template <class Connection>
class framed_server {
public:
    framed_server(const scenario& setup, typename Connection::stream socket,
                  map_client<Connection>* upstream = nullptr)
        : shuffler_{make_shuffler(setup, socket.get_executor())},
          connection_{std::move(socket)},
          upstream_{upstream},
          has_orders_{has_orders(setup)}
    {
        connection_.receive([this](std::uint32_t id, std::string_view body) { serve(id, body); });
    }

private:
    using held_reply = std::pair<std::uint32_t, payload>;

    std::unique_ptr<shuffler<held_reply>> make_shuffler(const scenario& setup,
                                                        const asio::any_io_executor& executor)
    {
        if (setup.method != method::shuffled) {
            return nullptr;
        }
        return std::make_unique<shuffler<held_reply>>(
            executor, setup.in_flight / 2,
            [this](held_reply&& held) { connection_.send(held.first, view_of(held.second)); });
    }

    void serve(std::uint32_t id, std::string_view body)
    {
        if (upstream_ != nullptr) {
            upstream_->async_call(body, [this, id](std::error_code error, std::string_view reply) {
                check(error);
                connection_.send(id, reply);
            });
        } else if (shuffler_) {
            shuffler_->add({id, to_payload(body)});
        } else {
            connection_.send(id, has_orders_ ? codec_.encode(codec_.decode(body)) : body);
        }
    }

    std::unique_ptr<shuffler<held_reply>> shuffler_;
    Connection connection_;
    map_client<Connection>* upstream_;
    bool has_orders_;
    order_codec codec_;
};

} // namespace bench::calls

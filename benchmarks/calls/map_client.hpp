#pragma once

#include "calls/scenario.hpp"

#include <asio/any_io_executor.hpp>
#include <asio/steady_timer.hpp>

#include <cstdint>
#include <functional>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>

namespace bench::calls {

/// The client that Asio users write by hand: a map from id to callback, and a timer for each call.
/// A `Connection` has `send(id, body)` and `receive(on_frame)`.
template <class Connection>
class map_client {
public:
    using callback = std::function<void(std::error_code, std::string_view reply)>;

    explicit map_client(typename Connection::stream socket)
        : executor_{socket.get_executor()}, connection_{std::move(socket)}
    {
        connection_.receive(
            [this](std::uint32_t id, std::string_view body) { finish(id, {}, body); });
    }

    void async_call(std::string_view request, callback on_reply)
    {
        const auto id = next_id_++;
        auto& timer = pending_.try_emplace(id, executor_, std::move(on_reply)).first->second.timer;
        timer.async_wait([this, id](std::error_code cancelled) {
            if (!cancelled) {
                finish(id, std::make_error_code(std::errc::timed_out), {});
            }
        });
        connection_.send(id, request);
    }

private:
    struct pending_call {
        pending_call(const asio::any_io_executor& executor, callback handler)
            : timer{executor, deadline}, on_reply{std::move(handler)}
        {
        }

        asio::steady_timer timer;
        callback on_reply;
    };

    void finish(std::uint32_t id, std::error_code error, std::string_view reply)
    {
        // Destroying the entry cancels its timer.
        if (const auto entry = pending_.extract(id)) {
            entry.mapped().on_reply(error, reply);
        }
    }

    asio::any_io_executor executor_;
    Connection connection_;
    std::unordered_map<std::uint32_t, pending_call> pending_;
    std::uint32_t next_id_ = 0;
};

} // namespace bench::calls

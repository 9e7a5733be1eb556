// `--nats URL`. Only nats.cpp knows whether act::nats was built.
#pragma once

#include "support/command_line.hpp"

#include <act/channel/endpoint.hpp>
#include <act/rpc/options.hpp>
#include <act/topic.hpp>

#include <asio/io_context.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace act::rpc {
class server;
}

namespace sample {

/// `--nats` and `--subject`.
struct nats_flags {
    command_line& add_to(command_line& flags);

    /// The default, until the flags are read.
    std::string subject;
    std::string url = {};
};

/// A sample's way to a broker. Without a URL it is false, and the sample keeps to its sockets.
class nats_access {
public:
    /// The transport of a subscriber to buffers.
    struct buffer_source {
        std::function<void(act::subscription<act::buffer>)> attach;
    };

    /// Throws if there is a URL, and the samples were built without act::nats.
    nats_access(asio::io_context& io, const act::initiator& loop, const nats_flags& chosen);
    nats_access(const nats_access&) = delete;
    nats_access& operator=(const nats_access&) = delete;
    ~nats_access();

    explicit operator bool() const noexcept { return state_ != nullptr; }

    /// `nats:SUBJECT`, and then `suffix`.
    [[nodiscard]] act::endpoint address(const std::string& suffix = "") const
    {
        return act::endpoint::named("nats", subject_ + suffix);
    }

    /// For a client. With a broker they reach such an address too.
    [[nodiscard]] act::rpc::options dialling() const;

    /// With a broker, has `server` answer at `address(suffix)` for as long as this lives. It runs
    /// the loop until the broker knows, and throws if that cannot be reached.
    void serve(act::rpc::server& server, const std::string& suffix = "");

    // Topics under the subject. These need a broker.

    /// A message that cannot be sent is an exception from `io.run()`.
    void publish(const act::topic<act::buffer>& offered, const act::subscriber_options& chosen);
    [[nodiscard]] buffer_source topics() const;

private:
    struct state;

    std::string subject_;
    std::unique_ptr<state> state_;
};

} // namespace sample

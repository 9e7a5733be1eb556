#pragma once

#include <act/channel/options.hpp>
#include <act/channel/transport.hpp>
#include <act/sim/world.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace act::sim {

/// Each chance is from 0 to 1, for each write. As with TCP, the bytes that do arrive are in order
/// and unaltered.
struct network_faults {
    /// One way.
    timeout min_delay = std::chrono::microseconds{50};
    timeout max_delay = std::chrono::milliseconds{1};
    /// Only a first part is taken, so that the rest arrives by itself.
    double split = 0;
    /// It is held up for as long as `max_stall`, with all that follows it.
    double stall = 0;
    timeout max_stall = std::chrono::seconds{5};
    /// It is lost, and both ends get a reset.
    double reset = 0;
    /// Bytes written and not yet read, in each direction. Beyond this a write waits.
    std::size_t buffer = std::size_t{64} << 10;
};

struct network_statistics {
    /// Transports that are not yet closed or destroyed. A connection has two.
    std::uint64_t open = 0;
    std::uint64_t accepted = 0;
    std::uint64_t refused = 0;
    std::uint64_t bytes = 0;
    std::uint64_t splits = 0;
    std::uint64_t stalls = 0;
    /// By chance, or by `network::reset`.
    std::uint64_t resets = 0;
    /// Writes that found the buffer full.
    std::uint64_t waits = 0;
};

namespace detail {
struct acceptor;
struct network_state;
} // namespace detail

/// Accepts connections until it is destroyed, or its host crashes.
class [[nodiscard]] listener {
public:
    listener(listener&&) noexcept = default;
    listener& operator=(listener&&) noexcept = default;

    /// With the real port, where zero was asked for.
    [[nodiscard]] const endpoint& local() const noexcept { return local_; }

private:
    friend class network;

    listener(endpoint local, std::shared_ptr<detail::acceptor> accepting) noexcept
        : local_{std::move(local)}, acceptor_{std::move(accepting)}
    {
    }

    endpoint local_;
    std::shared_ptr<detail::acceptor> acceptor_;
};

/// In-memory streams between named hosts, in a world's time. A host is any name, and the host of an
/// endpoint is its `host()`. Nothing here touches a socket or a resolver.
///
/// Destroying the network breaks all its connections.
class network {
public:
    using accept_hook = act::detail::unique_function<void(std::unique_ptr<transport>)>;

    /// Throws `std::invalid_argument` for faults that make no sense.
    explicit network(world& in, const network_faults& faults = {});
    network(const network&) = delete;
    network& operator=(const network&) = delete;
    ~network();

    /// For what is written from now on.
    void set_faults(const network_faults& faults);

    /// Throws `act::system_error` if the address is in use, or is UDP's.
    listener listen(const endpoint& local, accept_hook on_accept);

    /// Gives each connection to `server`, such as an `rpc::server`. Once that is destroyed, nothing
    /// listens. For a class of your own, that takes a member `lifetime()` that gives a weak
    /// pointer.
    template <class Server>
        requires requires(Server& server) { server.adopt(std::unique_ptr<transport>{}); }
    listener listen(const endpoint& local, Server& server)
    {
        listener listening = listen(local, [&server](std::unique_ptr<transport> accepted) {
            server.adopt(std::move(accepted));
        });
        if constexpr (requires { server.lifetime(); }) {
            tie(listening, server.lifetime());
        }
        return listening;
    }

    /// For `channel_options::connector`: makes a client's connections from `host`, so that its
    /// time limit, back-off and reconnection all run as they would on sockets.
    [[nodiscard]] act::connector connector(std::string host) const;

    /// One connection from `host`. Its handshake ends after a round trip, with an error if nothing
    /// listens.
    [[nodiscard]] std::unique_ptr<transport> connect(const std::string& host,
                                                     const endpoint& remote);

    /// Holds up all that passes between two hosts, with no sign to either, until they are healed.
    void partition(const std::string& one, const std::string& other);
    void heal(const std::string& one, const std::string& other);
    void heal();

    /// Resets the connections between two hosts.
    void reset(const std::string& one, const std::string& other);

    /// Cuts a host's power: its listeners and connections are gone, with what it had sent that is
    /// still on its way. A peer gets a reset when it next writes, or by keep-alive after a minute.
    /// Destroy the host's objects next. It may listen and connect again at once.
    void crash(const std::string& host);

    [[nodiscard]] const network_statistics& stats() const noexcept;

private:
    static void tie(const listener& listening, std::weak_ptr<const void> lifetime) noexcept;

    detail::lease world_;
    std::shared_ptr<detail::network_state> state_;
};

} // namespace act::sim

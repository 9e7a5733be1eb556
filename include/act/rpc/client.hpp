#pragma once

#include <act/channel/transport.hpp>
#include <act/rpc/methods.hpp>
#include <act/rpc/options.hpp>
#include <act/rpc/peer.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace act::rpc {

/// A connection to a MessagePack-RPC server, which may also call the methods that are bound here.
///
/// It keeps `io.run()` going while calls are in flight, or for as long as it is connected if it has
/// methods or an `on_close` hook. After a loss, the next call connects again.
class client : public methods, public peer {
public:
    /// Starts to connect. Calls may be made at once.
    client(const initiator& loop, const endpoint& remote, const options& chosen = {});

    /// Runs on a stream that is already connected (see `make_transport`), and closes with it.
    client(const initiator& loop, std::unique_ptr<transport> connected, const options& chosen = {});

    /// Takes the connection, with its calls, methods and hooks. What is left may only be destroyed
    /// or assigned to.
    client(client&&) noexcept = default;
    /// The same, and closes this client's own connection.
    client& operator=(client&& other) noexcept;

    /// Closes as `close()` does.
    ~client();

    /// For the calls that this client makes. `methods::intercept` is for those that it serves.
    using peer::intercept;

private:
    /// `open(table)` gives the protocol.
    template <std::invocable<const std::shared_ptr<detail::method_table>&> Open>
    explicit client(Open open, detail::owned_protocol opened = {})
        : peer{(opened = open(table())).peer}, owned_{std::move(opened)}
    {
        table()->watch(owned_.peer);
    }

    /// Apart from the base's handle, which a move into a plain `peer` empties.
    detail::owned_protocol owned_;
};

} // namespace act::rpc

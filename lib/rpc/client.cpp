#include "rpc/msgpack_rpc/session.hpp"

#include <act/channel/detail/link.hpp>
#include <act/rpc/client.hpp>

#include <stdexcept>
#include <utility>

namespace act::rpc {
namespace {

using shared_table = std::shared_ptr<detail::method_table>;

auto client_session(const initiator& loop, const shared_table& methods, const options& chosen,
                    const endpoint& remote)
{
    if (remote.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"MessagePack-RPC needs a stream, and not UDP"};
    }
    auto mux =
        detail::make_session(loop, methods, chosen, detail::session::side::connecting, remote);
    mux->allow_holding();
    return mux;
}

} // namespace

client::client(const initiator& loop, const endpoint& remote, const options& chosen)
    : client{[&](const shared_table& methods) -> detail::owned_protocol {
          if (chosen.opener) {
              if (auto other = chosen.opener(loop, remote, methods, chosen); other.peer) {
                  return other;
              }
          }
          const auto mux = client_session(loop, methods, chosen, remote);
          return {mux->codec().share(), act::detail::dial(loop, mux, remote)};
      }}
{
}

client::client(const initiator& loop, std::unique_ptr<transport> connected, const options& chosen)
    : client{[&](const shared_table& methods) -> detail::owned_protocol {
          if (chosen.acceptor) {
              throw std::invalid_argument{
                  "this protocol makes its own connections: give the client "
                  "an endpoint, and the stream through channel.connector"};
          }
          const auto mux = client_session(loop, methods, chosen, connected->remote());
          return {mux->codec().share(), act::detail::attach(loop, mux, std::move(connected))};
      }}
{
}

client& client::operator=(client&& other) noexcept
{
    client replaced{std::move(other)};
    swap_table(replaced);
    std::swap<peer>(*this, replaced);
    std::swap(owned_, replaced.owned_);
    return *this;
}

client::~client()
{
    if (owned_.peer) {
        table()->on_owner_destroyed();
        end_interceptors(*owned_.peer);
        owned_.peer->close(errc::disconnected);
    }
}

} // namespace act::rpc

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
    auto line =
        detail::make_session(loop, methods, chosen, detail::session::side::connecting, remote);
    line->allow_holding();
    return line;
}

} // namespace

client::client(const initiator& loop, const endpoint& remote, const options& chosen)
    : client{[&](const shared_table& methods) -> detail::owned_protocol {
          if (chosen.opener) {
              if (auto other = chosen.opener(loop, remote, methods, chosen); other.calls) {
                  return other;
              }
          }
          const auto line = client_session(loop, methods, chosen, remote);
          return {line->codec().share(), act::detail::dial(loop, line, remote)};
      }}
{
}

client::client(const initiator& loop, std::unique_ptr<transport> connected, const options& chosen)
    : client{[&](const shared_table& methods) -> detail::owned_protocol {
          const auto line = client_session(loop, methods, chosen, connected->remote());
          return {line->codec().share(), act::detail::attach(loop, line, std::move(connected))};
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
    if (owned_.calls) {
        table()->retired = true;
        owned_.calls->close(errc::disconnected);
    }
}

} // namespace act::rpc

#include <act/rpc/client.hpp>

#include <stdexcept>
#include <utility>

namespace act::rpc {
namespace {

std::shared_ptr<detail::session_line>
client_line(const initiator& loop, const std::shared_ptr<detail::method_table>& table,
            const options& chosen, const endpoint& remote)
{
    if (remote.over() == endpoint::protocol::udp) {
        throw std::invalid_argument{"MessagePack-RPC needs a stream, and not UDP"};
    }
    auto line = std::make_shared<detail::session_line>(
        loop, chosen.channel, multiplexer::framing::stream, loop, table, chosen,
        detail::session::side::connecting, remote);
    line->allow_holding();
    table->client_line = line;
    return line;
}

} // namespace

client::client(const initiator& loop, const endpoint& remote, const options& chosen)
    : peer{client_line(loop, table(), chosen, remote)},
      link_{act::detail::dial(loop, line(), remote)}
{
}

client::client(const initiator& loop, std::unique_ptr<transport> connected, const options& chosen)
    : peer{client_line(loop, table(), chosen, connected->remote())},
      link_{act::detail::attach(loop, line(), std::move(connected))}
{
}

client& client::operator=(client&& other) noexcept
{
    client replaced{std::move(other)};
    swap_table(replaced);
    std::swap<peer>(*this, replaced);
    owned_.swap(replaced.owned_);
    link_.swap(replaced.link_);
    kept_.swap(replaced.kept_);
    return *this;
}

client::~client()
{
    if (!owned_) {
        return;
    }
    table()->retired = true;
    owned_->close();
    owned_->codec().release_methods(); // `close` tells no one if the connection was already lost.
}

} // namespace act::rpc

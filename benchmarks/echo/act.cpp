#include "echo/asio_server.hpp"
#include "echo/servers.hpp"

#include <act/proactor/proactor.hpp>

namespace bench::echo {
namespace {

struct deadline_tags {
    const act::initiator& loop;

    auto wrap(asio::ip::tcp::socket& /*socket*/, auto handler) const
    {
        return loop.by_index(
            [handler](act::event<std::size_t> done) { handler(done.error, done.value); },
            {.timeout = deadline});
    }
};

} // namespace

void act_tags(sockets accepted)
{
    asio::io_context io{1};
    const act::proactor loop{io};
    serve_on_asio<deadline_tags>(io, accepted, loop);
}

} // namespace bench::echo

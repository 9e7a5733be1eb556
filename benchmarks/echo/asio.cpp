#include "echo/asio_server.hpp"
#include "echo/servers.hpp"

#include <asio/steady_timer.hpp>

namespace bench::echo {
namespace {

struct bare_handlers {
    explicit bare_handlers(asio::io_context& /*io*/) {}

    static auto wrap(asio::ip::tcp::socket& /*socket*/, auto handler) { return handler; }
};

/// One timer for the connection, which each operation sets again.
class timed_handlers {
public:
    explicit timed_handlers(asio::io_context& io) : timer_{io} {}

    auto wrap(asio::ip::tcp::socket& socket, auto handler)
    {
        timer_.expires_after(deadline);
        timer_.async_wait([&socket](std::error_code cancelled) {
            if (!cancelled) {
                socket.close();
            }
        });
        return [this, handler](std::error_code error, std::size_t count) {
            if (error) {
                timer_.cancel();
            }
            handler(error, count);
        };
    }

private:
    asio::steady_timer timer_;
};

} // namespace

void plain_asio(sockets accepted)
{
    asio::io_context io{1};
    serve_on_asio<bare_handlers>(io, accepted, io);
}

void asio_with_timers(sockets accepted)
{
    asio::io_context io{1};
    serve_on_asio<timed_handlers>(io, accepted, io);
}

} // namespace bench::echo

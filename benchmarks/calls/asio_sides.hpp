#pragma once

#include "harness/sides.hpp"

#include <asio/io_context.hpp>

#include <functional>

namespace bench::calls {

/// The two event loops of a contender. Each is told that only one thread runs it.
struct asio_sides {
    asio::io_context server{1};
    asio::io_context client{1};

    /// Serves until `calling` returns.
    void serve_during(const std::function<void()>& calling)
    {
        run_sides([this] { server.run(); }, calling, [this] { server.stop(); });
    }

    /// Serves until the client's loop ends.
    void run()
    {
        serve_during([this] { client.run(); });
    }
};

} // namespace bench::calls

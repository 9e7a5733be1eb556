#pragma once

#include "calls/demand.hpp"
#include "calls/scenario.hpp"
#include "harness/sides.hpp"

#include <asio/any_io_executor.hpp>
#include <asio/io_context.hpp>

#include <functional>

namespace bench::calls {

/// The two event loops of a contender. Each is told that only one thread runs it.
class asio_sides {
public:
    /// If `busy`, both loops poll and never sleep.
    explicit asio_sides(const scenario& setup, bool busy = false);

    [[nodiscard]] const asio::any_io_executor& client() const { return client_; }
    [[nodiscard]] const asio::any_io_executor& server() const { return server_; }

    /// For setting up: runs both loops on this thread until `ready()`.
    void poll_until(const std::function<bool()>& ready);

    /// Runs both loops, each on its core, until the last of `calls` is answered.
    void run(demand& calls, const demand::starter& start);

    /// Serves until `calling` returns.
    void serve_during(const std::function<void()>& calling);

    /// For `calling`: waits for one handler of the client's loop, and runs it.
    void step_client();

private:
    void run_loop(asio::io_context& io) const;

    alignas(cache_line) asio::io_context client_io_{1};
    alignas(cache_line) asio::io_context server_io_{1};
    asio::any_io_executor client_;
    asio::any_io_executor server_;
    bool busy_;
};

} // namespace bench::calls

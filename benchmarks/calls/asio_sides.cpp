#include "calls/asio_sides.hpp"

#include "harness/check.hpp"

#include <asio/post.hpp>
#include <asio/strand.hpp>

#include <chrono>

namespace bench::calls {
namespace {

asio::any_io_executor executor_of(asio::io_context& io, const scenario& setup)
{
    if (setup.strand) {
        return asio::make_strand(io);
    }
    return io.get_executor();
}

} // namespace

asio_sides::asio_sides(const scenario& setup, bool busy)
    : client_{executor_of(client_io_, setup)}, server_{executor_of(server_io_, setup)}, busy_{busy}
{
}

void asio_sides::poll_until(const std::function<bool()>& ready)
{
    const auto too_late = std::chrono::steady_clock::now() + deadline;
    while (!ready()) {
        check(std::chrono::steady_clock::now() < too_late, "the two sides did not connect");
        for (auto* io : {&client_io_, &server_io_}) {
            io->poll();
            io->restart();
        }
    }
}

void asio_sides::run(demand& calls, const demand::starter& start)
{
    calls.on_end([this] { client_io_.stop(); });
    asio::post(client_, [&] { calls.begin(client_, start); });
    serve_during([this] { run_loop(client_io_); });
}

void asio_sides::serve_during(const std::function<void()>& calling)
{
    run_sides([this] { run_loop(server_io_); }, calling, [this] { server_io_.stop(); });
}

void asio_sides::step_client()
{
    if (client_io_.stopped()) {
        client_io_.restart();
    }
    check(client_io_.run_one() > 0, "a call was lost");
}

void asio_sides::run_loop(asio::io_context& io) const
{
    while (busy_ && !io.stopped()) {
        io.poll();
    }
    io.run();
}

} // namespace bench::calls

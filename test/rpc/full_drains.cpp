// A drain starts however full its loop is.

#include "support/fixture.hpp"
#include "support/recorder.hpp"

#include <act/rpc.hpp>
#include <act/rpc/jobs.hpp>
#include <act/rpc/multicore_server.hpp>

#include ACT_ASIO_HEADER(post.hpp)

#include <chrono>
#include <optional>
#include <thread>

namespace act::test::full_drains {

TEST_CASE("no limit refuses a drain")
{
    asio::io_context io;
    const proactor full{io, {.max_pending = 0, .headroom = 0}};
    rpc::server server{full};
    rpc::job_provider provider{full, server,
                               [](const reference& /*job*/, const act::error& /*why*/) {}};
    rpc::multicore_server cores{full, 2, [](const initiator& /*loop*/, rpc::server& /*each*/) {}};

    const recorder<void> drained;
    server.async_drain(full.by_index(drained));
    provider.async_drain(std::chrono::seconds{1}, full.by_index(drained));
    cores.async_drain(full.by_index(drained));
    std::optional<std::error_code> from_afar;
    asio::post(io, [&] {
        std::thread{[&] {
            server.async_drain([&](std::error_code error) { from_afar = error; });
        }}.join();
    });
    io.run();

    CHECK(drained.size() == 3);
    for (const event<void>& each : drained.events()) {
        CHECK_FALSE(each.error);
    }
    CHECK(from_afar == std::error_code{});
}

} // namespace act::test::full_drains

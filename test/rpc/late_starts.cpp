// Operations that start after their function has returned: with a lazy token, or from another
// thread.

#include "service_fixture.hpp"
#include "support/deferred.hpp"
#include "support/other_thread.hpp"

#include <act/rpc/jobs.hpp>

namespace act::test::late_starts {
namespace {

TEST_CASE_METHOD(service_fixture, "a callback's start from another thread keeps what params view")
{
    const rpc::client client{loop, address};
    std::vector<std::string> echoed;
    const auto on_echo = [&](std::error_code /*error*/, std::string text) {
        echoed.push_back(std::move(text));
    };
    start_from_other_thread(*this, [&] {
        std::string text(100, 'x');
        client.async_call<std::string>("echo", std::tuple{std::string_view{text}}, on_echo);
        client.async_call<std::string>("echo", std::tie(text), on_echo);
        client.async_call<std::string>("echo", std::tuple{text.c_str()}, loop.with({}, on_echo));
        text.assign(text.size(), 'y');
    });
    run_until([&] { return echoed.size() == 3; });
    CHECK(echoed == std::vector(3, std::string(100, 'x')));
}

TEST_CASE_METHOD(loop_fixture, "a lazy drain of what has been destroyed is cancelled")
{
    std::vector<std::error_code> ends;
    const auto on_end = [&](std::error_code error) { ends.push_back(error); };
    auto server = std::make_unique<rpc::server>(loop);
    auto cores =
        std::make_unique<rpc::multicore_server>(loop, 1, [](const initiator&, rpc::server&) {});
    auto provider =
        std::make_unique<rpc::job_provider>(loop, *server, [](const reference&, act::error) {});
    auto of_server = server->async_drain(deferred);
    auto of_cores = cores->async_drain(deferred);
    auto of_provider = provider->async_drain(timeout::never(), deferred);
    server.reset();
    cores.reset();
    provider.reset();
    std::move(of_server)(on_end);
    std::move(of_cores)(on_end);
    std::move(of_provider)(on_end);
    run();
    CHECK(ends == std::vector<std::error_code>(3, errc::cancelled));
}

} // namespace
} // namespace act::test::late_starts

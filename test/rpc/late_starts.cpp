// Operations that start after their function has returned: with a lazy token, or from another
// thread.

#include "service_fixture.hpp"
#include "support/deferred.hpp"
#include "support/other_thread.hpp"

#include <act/reduce.hpp>
#include <act/rpc/jobs.hpp>
#include <act/rpc/topics.hpp>

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>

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

TEST_CASE_METHOD(service_fixture, "jobs, reducers and multicore servers follow Asio's conventions")
{
    rpc::multicore_server cores{loop, 1, [](const initiator&, rpc::server&) {}};
    rpc::job_provider provider{loop, *server, [](const reference&, act::error) {}};
    provider.bind("job", [](ticket<int> work) { std::move(work).complete(1); });
    rpc::client client{loop, address};
    rpc::job_consumer consumer{loop};
    consumer.receive_on(client);
    const registration object = consumer.add<int>("object", [](const reference_event<int>&) {});
    const reference reply_to = consumer.references().issue("object", "cookie");
    thread_pool pool{loop, {.threads = 1}};
    reduce::reducer sum{loop, reduce::handler{"sum", [] { return 0; },
                                              [](int& total, int each) { total += each; },
                                              [](int& total, int later) { total += later; }}};
    sum.add_local("all", pool, std::vector{1, 2, 3});
    const rpc::exported_topics exported{loop, *server};
    for (const auto& each :
         {cores.get_executor(), provider.get_executor(), consumer.get_executor(),
          sum.get_executor(), exported.get_executor(), rpc::remote_topics{client}.get_executor()}) {
        CHECK((each == loop.get_executor()));
    }

    int total = 0;
    const auto with_default_tokens = [&]() -> asio::awaitable<void> {
        const std::tuple<> no_arguments;
        co_await consumer.async_submit(client, "job", reply_to, no_arguments);
        co_await provider.async_drain(timeout::never());
        co_await cores.async_drain();
        total = co_await sum.async_run();
    };
    asio::co_spawn(io, with_default_tokens, asio::detached);
    run_until([&] { return total == 6; });
}

} // namespace
} // namespace act::test::late_starts

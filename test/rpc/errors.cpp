// What a caller learns from an error, and what it must not.

#include "support/shop_errors.hpp"
#include "wire_peer.hpp"

#include <act/reduce.hpp>

namespace act::test {
namespace {

/// Its method `raise` fails with `raised`, and is reached through a gateway too.
struct raising_fixture : service_fixture {
    raising_fixture()
    {
        server->bind("raise", [this](ticket<void> reply) { std::move(reply).fail(raised); });
        gateway.bind_any([this](ticket<rpc::value> reply, const rpc::request& asked) {
            direct.async_call<rpc::value>(asked.method, asked.params,
                                          on_behalf_of(loop, std::move(reply)));
        });
        check_serves(relayed);
    }

    /// What a client makes of this error from an `act` peer.
    act::error received(const rpc::value& sent)
    {
        wire_peer remote{*this};
        const rpc::client client{loop, remote.other_end()};
        const auto asked = begin_call(loop, client, "any");
        remote.send(array_of(1, remote.expect_hello(), wire_nil, "act/1"));
        remote.send(array_of(1, remote.expect_request("any", array_of()), sent, wire_nil));
        return outcome(asked).error;
    }

    act::error raised;
    rpc::client direct{loop, address};
    rpc::server gateway{loop};
    rpc::client relayed{loop, gateway.listen("127.0.0.1:0")};
};

TEST_CASE_METHOD(raising_fixture, "a service's kinds of error reach its caller")
{
    for (const errc kind : {errc::not_found, errc::already_exists, errc::permission_denied,
                            errc::unauthenticated, errc::failed_precondition, errc::aborted,
                            errc::out_of_range, errc::resource_exhausted, errc::data_loss}) {
        raised = explain(kind, "order 7");
        const act::error error = call(relayed, "raise").error;
        CHECK(error == kind);
        CHECK(error.message() == "order 7");
        CHECK(rpc::details_of(error) == rpc::value{});
        CHECK_FALSE(rpc::did_not_run(error));
        CHECK_FALSE(reduce::is_worker_fault(error));
    }
}

TEST_CASE_METHOD(raising_fixture, "a registered category and details cross the wire, and a gateway")
{
    const std::error_code code = GENERATE(out_of_stock(), make_error_code(errc::not_found));
    const rpc::value details = rpc::value::of(std::map<std::string, int>{{"left", 2}});
    raised = rpc::with_details(explain(code, "only two are left"), details);
    const act::error error = call(relayed, "raise").error;
    CHECK(error == code);
    CHECK(error.message() == "only two are left");
    CHECK(rpc::details_of(error) == details);
    CHECK_FALSE(reduce::is_worker_fault(error));
}

TEST_CASE_METHOD(raising_fixture, "a registered code may be thrown in a std::system_error")
{
    server->bind("throw", [] { throw std::system_error{out_of_stock(), "pears"}; });
    const act::error error = call(direct, "throw").error;
    CHECK(error == out_of_stock());
    CHECK(error.message() == "pears");
}

TEST_CASE_METHOD(raising_fixture, "a category that the caller lacks is failed, with its details")
{
    static const named_category unknown{"unknown"};
    raised = rpc::with_details(std::error_code{3, unknown}, rpc::value::of(5));
    const act::error error = call(relayed, "raise").error;
    CHECK(error == errc::failed);
    CHECK(error.message() == "code 3");
    CHECK(rpc::details_of(error).as<int>() == 5);
}

TEST_CASE("a category's name and an error's details are bounded")
{
    static const named_category same_name{"shop"};
    static const named_category ours{"act"};
    static_cast<void>(out_of_stock());
    CHECK_THROWS_AS(register_error_category(same_name), std::invalid_argument);
    CHECK_THROWS_AS(register_error_category(ours), std::invalid_argument);
    CHECK_THROWS_WITH(
        rpc::with_details(errc::failed, rpc::value::of(std::string(rpc::max_details, 'x'))),
        contains("the limit is 16384"));
}

TEST_CASE_METHOD(raising_fixture, "an annex that is wrong is ignored, and never means success")
{
    const auto as_binary = [](std::string_view bytes) {
        return std::vector<char>(bytes.begin(), bytes.end());
    };
    const auto with_annex = [&](std::string_view annex) {
        return received(array_of(as_binary(annex), "text", 20));
    };
    static_cast<void>(out_of_stock());
    CHECK(with_annex(array_of("shop", 7, wire_nil).bytes()) == out_of_stock());
    for (const std::string_view annex : {"\xc1", "\x93\xa4shop", "\x07", "\x93\x01\x02\x03"}) {
        CHECK(with_annex(annex) == errc::not_found);
    }
    CHECK(with_annex(array_of("shop", 0, wire_nil).bytes()) == errc::not_found);
    CHECK(with_annex(array_of("shop", 7, std::string(20'000, 'x')).bytes()) == errc::not_found);
}

TEST_CASE_METHOD(raising_fixture,
                 "a caller can tell a peer that is down from one whose upstream is")
{
    server.reset();
    CHECK(call(direct, "add").error == errc::disconnected);
    const act::error error = call(relayed, "add").error;
    CHECK(error == errc::dependency_down);
    CHECK(rpc::is_transient(error));
    CHECK_FALSE(rpc::did_not_run(error));
}

TEST_CASE_METHOD(raising_fixture, "only a server's own refusal proves that nothing ran")
{
    const auto waiting = begin_call(loop, direct, "hold");
    const ticket<rpc::value> keeps_it_draining = take_held();
    server->async_drain(loop.by_index(recorder<void>{}));
    CHECK(rpc::did_not_run(call(direct, "add").error));
    const act::error further = call(relayed, "add").error;
    CHECK(further == errc::dependency_down);
    CHECK_FALSE(rpc::did_not_run(further));
    CHECK_FALSE(rpc::did_not_run(received(array_of(0, "overloaded", 5))));
}

TEST_CASE_METHOD(raising_fixture,
                 "an unexpected exception goes to the owner, and its id to the caller")
{
    const auto leak = [] { throw std::runtime_error{"password=hunter2"}; };
    thread_pool pool{loop, {.threads = 1}};
    server->bind("at once", leak);
    server->bind("ticket", [leak](ticket<void> /*reply*/) { leak(); });
    server->bind("pool", [&](ticket<void> reply) { pool.run(std::move(reply), leak); });
    server->bind("coroutine", [&]() -> asio::awaitable<void> {
        co_await pool.async_run(leak, asio::use_awaitable);
    });
    server->bind("wrapped", [&](ticket<void> reply) {
        pool.async_run(leak, [reply = std::move(reply)](const act::error& error) mutable {
            std::move(reply).fail(system_error{error, "loading"});
        });
    });
    reduce::reducer total{
        loop, reduce::handler{.name = "total",
                              .make = [] { return 0; },
                              .evaluate = [leak](int& /*sum*/, int /*object*/) { leak(); },
                              .merge = [](int& sum, int more) { sum += more; }}};
    total.add_local("all", pool, std::vector{1});
    server->bind("reduce",
                 [&](ticket<int> reply) { total.async_run(on_behalf_of(loop, std::move(reply))); });
    std::vector<rpc::exception_report> reports;
    server->on_exception([&](const rpc::exception_report& each) { reports.push_back(each); });

    const std::string method =
        GENERATE("at once", "ticket", "pool", "coroutine", "wrapped", "reduce");
    const act::error error = call(relayed, method).error;
    run_until([&] { return reports.size() == 1; });
    CHECK(error == errc::failed);
    CHECK(error.message() == "internal error " + reports[0].id);
    CHECK(reports[0].method == method);
    CHECK_THAT(reports[0].error.message(), contains("hunter2"));
    CHECK_THROWS_AS(std::rethrow_exception(reports[0].error.cause()), std::runtime_error);

    CHECK(call(direct, method).error.message() != error.message());
    run_until([&] { return reports.size() == 2; });
    server->reveal_exceptions();
    CHECK_THAT(call(direct, method).error.message(), contains("hunter2"));
    CHECK(reports.size() == 2);
}

TEST_CASE_METHOD(service_fixture, "the hook for exceptions may destroy its server")
{
    server->bind("throw", [] { throw std::runtime_error{"no"}; });
    int reports = 0;
    server->on_exception([&](const rpc::exception_report& /*report*/) {
        ++reports;
        server.reset();
    });
    const rpc::client client{loop, address};
    begin_call(loop, client, "throw");
    begin_call(loop, client, "throw");
    run();
    CHECK(reports == 1);
}

} // namespace
} // namespace act::test

#include "bare_peer.hpp"

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(shop_fixture,
                 "nats: a bare requester gets results, and errors as a service gives them")
{
    shop.server.bind("fail", [] { throw explain(errc::failed, "out of\r\nInjected: stock"); });
    REQUIRE(!readiness_of(*shop.service));
    bare_peer requester{*this, node, "answers"};
    const auto ask = [&](const std::string& subject, const std::string& data) {
        requester.send({subject, data, "answers"});
        return requester.receive();
    };
    const bare_message echoed = ask("shop.echo", packed(std::tuple{"hello"}));
    CHECK(echoed.data == packed("hello"));
    CHECK(echoed.headers.empty());
    CHECK(ask("shop.fail", "").headers ==
          std::map<std::string, std::string>{{"Nats-Service-Error", "out of  Injected: stock"},
                                             {"Nats-Service-Error-Code", "500"}});

    for (const auto& [data, code] : std::vector<std::pair<std::string, std::string>>{
             {"\xc1", "400"},
             {"\x92\x01", "400"},
             {"\x91\x01\x01", "400"},
             {"{\"json\": true}", "400"},
             {"\x01", "400"},
             {std::string(128, '\x91') + '\x01', "400"},
             {"\xdd\xff\xff\xff\xff", "413"}}) {
        CHECK(ask("shop.echo", data).headers["Nats-Service-Error-Code"] == code);
    }
    CHECK(ask("shop.echo", std::string(127, '\x91') + '\x01').headers.empty());
    CHECK(shop.server.connections() == 1);
}

TEST_CASE_METHOD(shop_fixture,
                 "nats: a bare responder's reply is a result, an error, or fails alone")
{
    bare_peer responder{*this, node, "shop.bare"};
    const auto answer = [&](const std::string& data,
                            const std::map<std::string, std::string>& headers = {}) {
        const recorder<rpc::value> seen;
        start_call(client, "bare", args(1, "two"), seen);
        const bare_message request = responder.receive();
        CHECK(request.data == packed(std::tuple{1, "two"}));
        responder.send({.subject = request.reply, .data = data, .headers = headers});
        run_until([&] { return seen.size() != 0; });
        return seen.only();
    };
    check_error(
        answer("", {{"Nats-Service-Error", "no"}, {"Nats-Service-Error-Code", "409"}}).error,
        errc::failed, "no (code 409)");
    CHECK(answer("\xa5x").error == errc::malformed);
    CHECK(answer(std::string(500, '\x91') + '\x01').error == errc::too_deep);
    CHECK(answer("\xdd\xff\xff\xff\xff").error == errc::too_large);
    CHECK(!answer("").error);
    CHECK(answer(packed(3), {{"Other", "header"}}).value.as<int>() == 3);
    CHECK(answer(packed(4), {{"Empty", ""}}).value.as<int>() == 4);
}

TEST_CASE_METHOD(shop_fixture, "nats: made-up, repeated and late replies are strays")
{
    bare_peer responder{*this, node, "shop.bare"};
    const recorder<rpc::value> seen;
    start_call(client, "bare", args(), seen);
    const token second = start_call(client, "bare", args(), {});
    const std::string reply = responder.receive().reply;
    const std::string late = responder.receive().reply;

    const std::size_t start = reply.rfind('.') + 1;
    responder.send({reply.substr(0, start) + "1", packed(0)});
    responder.send({reply.substr(0, start + 6) + late.substr(start + 6), packed(0)});
    responder.send({reply, packed(1)});
    responder.send({reply, packed(2)});
    run_until([&] { return client.strays() == 3; });
    CHECK(seen.only().value.as<int>() == 1);

    loop.cancel(second);
    responder.send({late, packed(3)});
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(client.strays() == 4);
}

TEST_CASE_METHOD(shop_fixture, "nats: a cancel needs the call's own secret")
{
    bare_peer observer{*this, node, "shop.hold"};
    start_call(client, "hold", args(), {});
    start_call(client, "hold", args(), {});
    const std::string first = observer.receive().reply;
    const std::string second = observer.receive().reply;
    run_until([&] { return shop.held.size() == 2; });

    const std::size_t secret = first.rfind('.') + 7;
    observer.send({"shop.act.cancel", first.substr(0, secret) + second.substr(secret, 10)});
    observer.send({"shop.act.cancel", packed(std::tuple{0})});
    observer.send({"shop.act.cancel", second.substr(0, secret + 10)});
    run_until([&] { return shop.held[1].stopped(); });
    CHECK(!shop.held[0].stopped());
}

TEST_CASE_METHOD(shop_fixture, "nats: calls that are never answered give back their ids")
{
    const bare_peer silent{*this, node, "shop.bare"};
    const nats::client small{loop, broker, "shop", {.channel = {.max_calls = 2}}};
    for (int each = 0; each < 20; ++each) {
        CHECK(call(small, "bare", args(), {.timeout = 2ms}).error == errc::timed_out);
    }
    CHECK(!call(small, "echo", args(1)).error);
}

TEST_CASE_METHOD(shop_fixture, "nats: a reply subject too long to answer costs no connection")
{
    bare_peer requester{*this, node, "answers"};
    requester.send({"shop.echo", "\xc1", std::string(4070, 'x')});
    requester.send({"shop.echo", packed(std::tuple{1}), "answers"});
    CHECK(requester.receive().data == packed(1));
}

} // namespace
} // namespace act::test

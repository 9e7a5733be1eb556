// What a simulation cannot show of a replica set: the system's resolver, and TLS.

#include "authority.hpp"
#include "service_fixture.hpp"

#include <act/rpc/replica_set.hpp>

namespace act::test::replica_sets {

TEST_CASE("replica set: TLS verifies the name that was resolved, and not its addresses")
{
    const bool has_name = GENERATE(true, false);
    authority trusted;
    const authority::identity own = trusted.issue(has_name ? "DNS:localhost" : "IP:127.0.0.1");
    service_fixture test{{.channel = {.tls = tls::server({own.certificate_file, own.key_file})}}};
    const rpc::replica_set set{test.loop,
                               endpoint{"localhost", test.address.port()},
                               {.client = {.channel = {.tls = tls::client({trusted.file()})}}}};
    CHECK(test.call(set, "add", array_of(1, 2)).error ==
          (has_name ? act::error{} : errc::disconnected));
    CHECK(set.replicas().at(0).address.host() != "localhost");
}

TEST_CASE_METHOD(service_fixture, "replica set: it may be destroyed while its name is looked up")
{
    std::optional<rpc::replica_set> set{std::in_place, loop, endpoint{"localhost", address.port()}};
    const auto waiting = begin_call(loop, *set, "add", array_of(1, 2));
    set.reset();
    CHECK(outcome(waiting).error == errc::disconnected);
}

} // namespace act::test::replica_sets

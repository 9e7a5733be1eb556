#include "sim_fixture.hpp"

#include <optional>

namespace act::test {

TEST_CASE_METHOD(sim_fixture, "a listener that outlives its server refuses connections")
{
    std::optional<rpc::server> server{std::in_place, loop};
    const sim::listener listening = net.listen("back:1", *server);
    const rpc::client client{loop, "back:1", from("front")};
    server.reset();
    world.run();
    CHECK_THAT(client.close_reason().message(), contains("refused"));
    CHECK(net.listen("back:1", server.emplace(loop)).local() == listening.local());
}

} // namespace act::test

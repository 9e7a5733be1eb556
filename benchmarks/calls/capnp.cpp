// Cap'n Proto's two-party RPC, with a KJ event loop on each side.

#include "calls/contenders.hpp"
#include "calls/messages.hpp"
#include "harness/sides.hpp"
#include "harness/socket_pairs.hpp"

#include <kj/string.h>

// The headers of Cap'n Proto 0.9 need these two, and count on a draft of C++20 to supply them.
namespace kj {
inline bool operator==(const char* text, const StringPtr& other)
{
    return StringPtr{text} == other;
}

inline bool operator!=(const char* text, const StringPtr& other)
{
    return StringPtr{text} != other;
}
} // namespace kj

#include <capnp/rpc-twoparty.h>
#include <echo.capnp.h>
#include <kj/async-io.h>
#include <kj/io.h>

#include <utility>

namespace bench::calls {
namespace {

// KJ deletes a server as the type that it made, so its interfaces have no virtual destructor.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-virtual-dtor"
class echo_service final : public Echo::Server {
    kj::Promise<void> echo(EchoContext context) override
    {
        context.getResults(context.getParams().totalSize()).setBody(context.getParams().getBody());
        return kj::READY_NOW;
    }
};
#pragma GCC diagnostic pop

struct kj_side {
    explicit kj_side(descriptor socket)
        : stream{io.lowLevelProvider->wrapSocketFd(kj::AutoCloseFd{socket.release()})}
    {
    }

    kj::AsyncIoContext io = kj::setupAsyncIo();
    kj::Own<kj::AsyncIoStream> stream;
};

kj::Promise<void> keep_calling(Echo::Client& echo, kj::Timer& timer, window& calls)
{
    const auto number = calls.next_call();
    const auto body = payload_of(number);
    // Without a hint, each message starts with 8 KiB of zeros.
    constexpr capnp::MessageSize size_hint{.wordCount = 8, .capCount = 0};
    auto request = echo.echoRequest(size_hint);
    request.setBody(kj::arrayPtr(body.data(), body.size()).asBytes());
    return timer.timeoutAfter(deadline.count() * kj::SECONDS, request.send())
        .then([&, number](capnp::Response<Echo::EchoResults> reply) -> kj::Promise<void> {
            const auto echoed = reply.getBody().asChars();
            small_message::check_encoded_reply(number, {echoed.begin(), echoed.size()});
            if (calls.finish(number)) {
                return keep_calling(echo, timer, calls);
            }
            return kj::READY_NOW;
        });
}

void serve_until_closed(descriptor socket)
{
    kj_side side{std::move(socket)};
    capnp::TwoPartyServer server{kj::heap<echo_service>()};
    server.accept(*side.stream).wait(side.io.waitScope);
}

void call_and_close(descriptor socket, window& calls)
{
    kj_side side{std::move(socket)};
    capnp::TwoPartyClient client{*side.stream};
    auto echo = client.bootstrap().castAs<Echo>();
    auto callers = kj::heapArrayBuilder<kj::Promise<void>>(calls.size());
    while (!callers.isFull()) {
        callers.add(keep_calling(echo, side.io.provider->getTimer(), calls));
    }
    kj::joinPromises(callers.finish()).wait(side.io.waitScope);
}

} // namespace

void capnp_rpc(const scenario& /*setup*/, window& calls)
{
    auto sockets = connect_pairs(1);
    run_sides([&] { serve_until_closed(std::move(sockets.servers.front())); },
              [&] { call_and_close(std::move(sockets.clients.front()), calls); }, [] {});
}

} // namespace bench::calls

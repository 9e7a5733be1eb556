// A program that knows only nats.c.
#pragma once

#include "fixture.hpp"

#include <nats/nats.h>

#include <map>
#include <memory>
#include <string>

namespace act::test {

struct bare_message {
    std::string subject;
    std::string data = {};
    std::string reply = {};
    std::map<std::string, std::string> headers = {};
};

class bare_peer {
public:
    /// It receives on `subject`.
    bare_peer(loop_fixture& test, const nats_server& node, const char* subject) : test_{test}
    {
        REQUIRE(natsConnection_ConnectTo(&connection_, node.url().c_str()) == NATS_OK);
        REQUIRE(natsConnection_SubscribeSync(&subscription_, connection_, subject) == NATS_OK);
        flush();
    }

    bare_peer(const bare_peer&) = delete;
    bare_peer& operator=(const bare_peer&) = delete;

    ~bare_peer()
    {
        natsSubscription_Destroy(subscription_);
        natsConnection_Destroy(connection_);
    }

    void send(const bare_message& outgoing)
    {
        natsMsg* made = nullptr;
        REQUIRE(natsMsg_Create(&made, outgoing.subject.c_str(),
                               outgoing.reply.empty() ? nullptr : outgoing.reply.c_str(),
                               outgoing.data.data(),
                               static_cast<int>(outgoing.data.size())) == NATS_OK);
        const owned_message message{made, &natsMsg_Destroy};
        for (const auto& [name, value] : outgoing.headers) {
            REQUIRE(natsMsgHeader_Set(made, name.c_str(), value.c_str()) == NATS_OK);
        }
        REQUIRE(natsConnection_PublishMsg(connection_, made) == NATS_OK);
        flush();
    }

    /// Runs the test's loop until a message comes.
    bare_message receive()
    {
        natsMsg* taken = nullptr;
        test_.run_until([&] {
            return taken != nullptr ||
                   natsSubscription_NextMsg(&taken, subscription_, 0) == NATS_OK;
        });
        const owned_message message{taken, &natsMsg_Destroy};
        const char* const reply = natsMsg_GetReply(taken);
        bare_message got{
            natsMsg_GetSubject(taken),
            {natsMsg_GetData(taken), static_cast<std::size_t>(natsMsg_GetDataLength(taken))},
            reply != nullptr ? reply : ""};
        for (const char* const name :
             {"Nats-Service-Error", "Nats-Service-Error-Code", "Act-Sequence", "Injected", "tenant",
              "id-bin", "traceparent"}) {
            if (const char* value = nullptr; natsMsgHeader_Get(taken, name, &value) == NATS_OK) {
                got.headers[name] = value;
            }
        }
        return got;
    }

private:
    using owned_message = std::unique_ptr<natsMsg, void (*)(natsMsg*)>;

    void flush() { REQUIRE(natsConnection_Flush(connection_) == NATS_OK); }

    loop_fixture& test_;
    natsConnection* connection_ = nullptr;
    natsSubscription* subscription_ = nullptr;
};

template <class T>
std::string packed(const T& content)
{
    return std::string{rpc::value::of(content).bytes()};
}

} // namespace act::test

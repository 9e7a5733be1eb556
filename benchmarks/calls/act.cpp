// Calls that complete by index, the default way.

#include "calls/act_ends.hpp"
#include "calls/contenders.hpp"
#include "calls/messages.hpp"
#include "harness/check.hpp"

#include <cstddef>
#include <tuple>
#include <vector>

namespace bench::calls {
namespace {

template <class Message>
struct index_caller {
    using reply = typename Message::reply;

    const act::initiator* loop;
    act::rpc::peer callee;
    Message* message;
    demand* calls;

    void call() const
    {
        const auto number = calls->next_call();
        const auto on_reply = [this, number](const act::event<reply>& done) {
            check(done.error);
            message->check_reply(number, done.value);
            if (calls->finish(number)) {
                call();
            }
        };
        const auto& request = message->request(number);
        callee.async_call<reply>("echo", std::tie(request),
                                 loop->by_index(on_reply, {.timeout = deadline}));
    }
};

} // namespace

void act_by_index(const scenario& setup, demand& calls)
{
    act_ends ends{setup};
    with_message(setup, [&]<class Message>(Message message) {
        std::vector<index_caller<Message>> callers;
        for (const auto& client : ends.clients()) {
            const act::rpc::peer callee =
                setup.extra == extra::metadata
                    ? client.with(
                          {{"authorization", "Bearer 0123456789abcdef"}, {"tenant", "blue"}})
                    : act::rpc::peer{client};
            callers.push_back({&ends.loop(), callee, &message, &calls});
        }
        ends.sides().run(calls, [&](std::size_t place) { callers[place % callers.size()].call(); });
    });
}

} // namespace bench::calls

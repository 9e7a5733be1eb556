#include "channel/contenders.hpp"
#include "codecs/redis.hpp"
#include "harness/numbered_window.hpp"

#include <act/act.hpp>

#include <array>

namespace bench::channel {
namespace {

namespace redis = sample::redis;

struct channel_client {
    void call()
    {
        static constexpr std::array<std::string_view, 2> command{"INCR", "n"};
        const auto expected = static_cast<std::int64_t>(window.start()) + 1;
        store.async_call<redis::reply>(command,
                                       loop.by_index(
                                           [this, expected](act::event<redis::reply> done) {
                                               check(done.error);
                                               check(done.value.integer == expected,
                                                     "a reply reached the wrong caller");
                                               if (window.finish()) {
                                                   call();
                                               }
                                           },
                                           {.timeout = deadline}));
    }

    const act::initiator& loop;
    act::channel<redis::codec> store;
    numbered_window window;
};

} // namespace

void act_channel(trial& run, std::uint16_t port, std::size_t in_flight)
{
    asio::io_context io{1};
    const act::proactor loop{io};
    channel_client client{loop, {loop, act::endpoint{"127.0.0.1", port}}, {run, in_flight}};
    for (std::size_t started = 0; started < in_flight; ++started) {
        client.call();
    }
    io.run();
    client.window.check_drained();
}

} // namespace bench::channel

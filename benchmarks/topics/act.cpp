// Default options: a queue of 1024 that pushes back.

#include "harness/sides.hpp"
#include "topics/stream.hpp"

#include <act/proactor/proactor.hpp>
#include <act/topic.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace bench::topics {
namespace {

using small_message = std::array<std::byte, 64>;

std::span<const std::byte> bytes_of(const small_message& data)
{
    return data;
}

std::span<const std::byte> bytes_of(const act::buffer& data)
{
    return data.bytes();
}

template <class T, class Publish>
void race(trial& run, const stream& shape, const act::topic<T>& topic, Publish publish)
{
    asio::io_context io;
    const act::proactor loop{io};
    std::vector<std::uint64_t> totals;
    for (std::size_t count = 0; count < shape.subscribers; ++count) {
        act::subscriber<T>{loop, topic, topic.name()}.async_subscribe(loop.by_index(
            [&totals, shape, next = std::uint64_t{0}](act::event<act::message<T>>&& got) mutable {
                if (got.more) {
                    check_message(shape, next++, bytes_of(got.value.data));
                } else {
                    check(got.error);
                    totals.push_back(next);
                }
            }));
    }
    std::uint64_t sent = 0;
    run_sides(
        [&] {
            try {
                io.run();
            } catch (...) {
                topic.close();
                throw;
            }
        },
        [&] {
            std::uint64_t number = 0;
            do {
                publish(number++);
            } while (run.count());
            sent = number;
        },
        [&] { topic.close(); });
    check(totals == std::vector(shape.subscribers, sent), "the last messages are lost");
}

} // namespace

void act_values(trial& run, const stream& shape)
{
    const auto topic = act::bus{}.open<small_message>("stream");
    race(run, shape, topic, [&](std::uint64_t number) {
        small_message data;
        write_message(shape, number, data);
        check(topic.publish(data));
    });
}

void act_buffers(trial& run, const stream& shape)
{
    // As many blocks as ZeroMQ lets be in flight, within 32 MiB.
    const std::size_t blocks = std::min<std::size_t>(2000, (std::size_t{32} << 20) / shape.size);
    const auto topic = act::bus{}.open("stream", {.max_size = shape.size, .blocks = blocks});
    race(run, shape, topic, [&](std::uint64_t number) {
        act::loaned_buffer loaned;
        check(topic.loan(shape.size, loaned));
        write_message(shape, number, loaned.bytes());
        check(topic.publish(std::move(loaned)));
    });
}

} // namespace bench::topics

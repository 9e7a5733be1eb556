#include "files/contenders.hpp"

#include <act/act.hpp>

namespace bench::files {
namespace {

struct act_client {
    void read(reader& lane)
    {
        service.async_read(source, lane.start(), lane.buffer(),
                           loop.by_index([this, &lane](act::event<std::size_t> done) {
                               check(done.error);
                               if (lane.finish(done.value)) {
                                   read(lane);
                               }
                           }));
    }

    act::initiator loop;
    act::file_service service;
    act::file source{};
};

void read_with_act(trial& run, load shape, const act::file_options& chosen)
{
    numbered_window reads{run, shape.in_flight};
    std::vector<reader> lanes(shape.in_flight, {reads, shape});
    asio::io_context io;
    const act::proactor loop{io};
    act_client client{loop, act::file_service{loop, chosen}};
    if (chosen.use_ring) {
        check(client.service.ring_refusal());
    }
    client.service.async_open(cached_file(), {}, loop.by_index([&](act::event<act::file> opened) {
        check(opened.error);
        client.source = std::move(opened.value);
        for (reader& lane : lanes) {
            client.read(lane);
        }
    }));
    io.run();
    reads.check_drained();
}

} // namespace

void act_on_ring(trial& run, load shape)
{
    read_with_act(run, shape, {});
}

void act_on_threads(trial& run, load shape)
{
    read_with_act(run, shape, {.use_ring = false});
}

} // namespace bench::files

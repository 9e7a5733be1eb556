// This source has an Asio of its own (see CMakeLists.txt), so it must include nothing of act's.

#include "files/contenders.hpp"

#include <asio/io_context.hpp>
#include <asio/random_access_file.hpp>

namespace bench::files {
namespace {

void read_with_asio(asio::random_access_file& source, reader& lane)
{
    source.async_read_some_at(lane.start(),
                              asio::buffer(lane.buffer().data(), lane.buffer().size()),
                              [&source, &lane](std::error_code error, std::size_t size) {
                                  check(error);
                                  if (lane.finish(size)) {
                                      read_with_asio(source, lane);
                                  }
                              });
}

void read_through_objects(trial& run, load shape, std::size_t objects)
{
    numbered_window reads{run, shape.in_flight};
    std::vector<reader> lanes(shape.in_flight, {reads, shape});
    asio::io_context io{1};
    std::vector<asio::random_access_file> sources;
    while (sources.size() < objects) {
        sources.emplace_back(io, cached_file(), asio::file_base::read_only);
    }
    for (std::size_t n = 0; n < lanes.size(); ++n) {
        read_with_asio(sources[n % objects], lanes[n]);
    }
    io.run();
    reads.check_drained();
}

} // namespace

void asio_one_object(trial& run, load shape)
{
    read_through_objects(run, shape, 1);
}

// Asio submits the reads of one object one at a time, so this is its quickest way.
void asio_object_per_read(trial& run, load shape)
{
    read_through_objects(run, shape, shape.in_flight);
}

} // namespace bench::files

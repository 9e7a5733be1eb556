#include "files/contenders.hpp"

#include "harness/libuv_loop.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace bench::files {
namespace {

struct libuv_lane {
    void read(uv_loop_t* loop)
    {
        const uv_buf_t buffer{reinterpret_cast<char*>(lane.buffer().data()), lane.buffer().size()};
        request.data = this;
        uv_fs_read(loop, &request, source, &buffer, 1, static_cast<std::int64_t>(lane.start()),
                   on_read);
    }

    static void on_read(uv_fs_t* request)
    {
        auto& self = *static_cast<libuv_lane*>(request->data);
        const auto size = static_cast<std::size_t>(request->result);
        uv_fs_req_cleanup(request);
        if (self.lane.finish(size)) {
            self.read(request->loop);
        }
    }

    reader lane;
    uv_file source;
    uv_fs_t request{};
};

} // namespace

void libuv(trial& run, load shape)
{
    libuv_loop loop;
    numbered_window reads{run, shape.in_flight};
    const uv_file source = open(cached_file().c_str(), O_RDONLY);
    std::vector<libuv_lane> lanes(shape.in_flight, {{reads, shape}, source});
    for (libuv_lane& each : lanes) {
        each.read(loop.get());
    }
    loop.run();
    close(source);
    reads.check_drained();
}

} // namespace bench::files

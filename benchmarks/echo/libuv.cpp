// Writes at once with `uv_try_write`, as libuv's fastest users do. With one short message in flight
// on a connection, the kernel always has room for it.

#include "echo/servers.hpp"
#include "harness/check.hpp"
#include "harness/libuv_loop.hpp"

#include <uv.h>

#include <cstddef>
#include <vector>

namespace bench::echo {
namespace {

void lend_block(uv_handle_t* handle, std::size_t /*suggested*/, uv_buf_t* buffer)
{
    auto& bytes = *static_cast<block*>(handle->data);
    *buffer = uv_buf_init(bytes.data(), sizeof bytes);
}

void write_back(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer)
{
    if (count == 0) {
        return;
    }
    const uv_buf_t filled = uv_buf_init(buffer->base, static_cast<unsigned>(count));
    if (count < 0 || uv_try_write(stream, &filled, 1) != count) {
        uv_close(reinterpret_cast<uv_handle_t*>(stream), nullptr);
    }
}

} // namespace

void libuv(sockets accepted)
{
    std::vector<uv_tcp_t> streams(accepted.size());
    block bytes{};
    libuv_loop loop;
    for (std::size_t i = 0; i < streams.size(); ++i) {
        uv_tcp_t* const stream = &streams[i];
        stream->data = &bytes;
        check(uv_tcp_init(loop.get(), stream) == 0 &&
                  uv_tcp_open(stream, accepted[i].release()) == 0 &&
                  uv_read_start(reinterpret_cast<uv_stream_t*>(stream), lend_block, write_back) ==
                      0,
              "libuv cannot adopt a socket");
    }
    loop.run();
}

} // namespace bench::echo

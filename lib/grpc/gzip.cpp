#include "grpc/gzip.hpp"

#include "grpc/framing.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

namespace act::grpc::detail {
namespace {

/// The largest window, and 16 more for gzip's framing.
constexpr int gzip_window = MAX_WBITS + 16;

z_stream reading(std::string_view input) noexcept
{
    z_stream made{};
    made.next_in = reinterpret_cast<const Bytef*>(input.data());
    made.avail_in = static_cast<uInt>(input.size());
    return made;
}

/// Lets `step` write up to `most` bytes to the end of `out`, and returns its outcome.
template <class Step>
int write_some(z_stream& state, byte_buffer& out, std::size_t most, Step step)
{
    state.next_out = reinterpret_cast<Bytef*>(out.room(most).data());
    state.avail_out = static_cast<uInt>(most);
    const int outcome = step();
    out.resize(out.size() + most - state.avail_out);
    return outcome;
}

} // namespace

byte_buffer gzip(std::string_view plain)
{
    constexpr int memory_level = 8;
    z_stream state = reading(plain);
    if (deflateInit2(&state, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc{};
    }
    const std::unique_ptr<z_stream, decltype(&deflateEnd)> ended{&state, &deflateEnd};
    byte_buffer out;
    write_some(state, out, deflateBound(&state, plain.size()),
               [&] { return deflate(&state, Z_FINISH); });
    return out;
}

void gunzip(std::string_view compressed, std::size_t max_size, byte_buffer& out)
{
    z_stream state = reading(compressed);
    if (inflateInit2(&state, gzip_window) != Z_OK) {
        throw std::bad_alloc{};
    }
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> ended{&state, &inflateEnd};
    int outcome = Z_OK;
    while (outcome == Z_OK && state.total_out <= max_size) {
        const std::size_t most = std::min<std::size_t>(std::max<std::size_t>(state.total_out, 4096),
                                                       max_size + 1 - state.total_out);
        outcome = write_some(state, out, most, [&] { return inflate(&state, Z_NO_FLUSH); });
    }
    if (state.total_out > max_size) {
        throw system_error{message_too_large(max_size)};
    }
    if (outcome != Z_STREAM_END || state.avail_in != 0) {
        throw act::explain(errc::malformed, "a compressed message is not valid gzip");
    }
}

} // namespace act::grpc::detail

// Reads at scattered offsets of a file that is in the page cache.

#include "harness/suite.hpp"

#include "files/contenders.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

namespace bench {
namespace {

constexpr auto ring_name = "act on io_uring";
constexpr auto asio_name = "Asio, one file object";
constexpr auto best_asio_name = "Asio, an object per read";
constexpr auto libuv_name = "libuv";

constexpr std::size_t kib = 1024;

benchmark_case read_case(std::string name, files::load shape,
                         std::vector<ratio_target> targets = {})
{
    const auto rate = [shape](auto* read) {
        return per_second([=](trial& run) { read(run, shape); });
    };
    return {.name = std::move(name),
            .description = fmt::format("cached reads of {} KiB from {} KiB, {} in flight",
                                       shape.read_size / kib, shape.extent / kib, shape.in_flight),
            .unit = unit::per_second,
            .act = {{ring_name, rate(files::act_on_ring)},
                    {"act on threads", rate(files::act_on_threads)}},
            .peers =
                {
#ifdef BENCH_HAS_ASIO_URING
                    {asio_name, rate(files::asio_one_object)},
                    {best_asio_name, rate(files::asio_object_per_read)},
#endif
#ifdef BENCH_HAS_LIBUV
                    {libuv_name, rate(files::libuv)},
#endif
                },
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    using files::file_size;
    const std::vector<ratio_target> targets{
        {ring_name, asio_name, 1.3}, {ring_name, best_asio_name, 1.3}, {ring_name, libuv_name, 2}};
    return {.name = "files",
            .cases = {
                read_case("page-1", {1, 4 * kib, file_size}),
                read_case("page-32", {32, 4 * kib, file_size}, targets),
                read_case("hot-32", {32, 4 * kib, 512 * kib}, targets),
                read_case("page-64", {64, 4 * kib, file_size}),
                read_case("large-32", {32, 64 * kib, file_size}),
                read_case("huge-8", {8, 1024 * kib, file_size}),
            }};
}

} // namespace bench

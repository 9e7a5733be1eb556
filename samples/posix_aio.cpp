// Gives tokens to a C library. POSIX aio_read carries each one in its sigev_value, and hands it
// back on a thread of its own.

#include "support/command_line.hpp"

#include <act/act.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <aio.h>
#include <fcntl.h>

namespace {

// The callback gets nothing but the pointer, so it must know where to take it.
act::c_bridge<std::size_t, std::shared_ptr<aiocb>> reads;

void on_aio_done(sigval returned)
{
    if (auto back = reads.reclaim(returned.sival_ptr)) {
        const int error = aio_error(back->state.get());
        const ssize_t size = std::max<ssize_t>(aio_return(back->state.get()), 0);
        std::move(back->ticket)
            .fail({error, std::system_category()}, static_cast<std::size_t>(size));
    }
}

/// The whole service. Through `loop.async` it takes every tag and every Asio completion token.
void aio_read_service(act::ticket<std::size_t> work, int descriptor, off_t offset,
                      std::span<char> buffer)
{
    const auto control = std::make_shared<aiocb>();
    control->aio_fildes = descriptor;
    control->aio_offset = offset;
    control->aio_buf = buffer.data();
    control->aio_nbytes = buffer.size();
    control->aio_sigevent.sigev_notify = SIGEV_THREAD;
    control->aio_sigevent.sigev_notify_function = on_aio_done;

    work.on_cancel([control] { aio_cancel(control->aio_fildes, control.get()); });
    void* const cookie = reads.lend(std::move(work), control);
    control->aio_sigevent.sigev_value.sival_ptr = cookie;
    if (aio_read(control.get()) != 0) {
        reads.fail(cookie, {errno, std::system_category()});
    }
}

/// Counts the bytes and lines of a file, with several reads in flight.
class line_counter {
public:
    line_counter(const act::initiator& loop, int descriptor) : loop_{loop}, descriptor_{descriptor}
    {
        for (int started = 0; started < in_flight; ++started) {
            read_into(std::vector<char>(block_size));
        }
    }

    std::uint64_t bytes = 0;
    std::int64_t lines = 0;
    act::error error;

private:
    static constexpr int in_flight = 8;
    static constexpr std::size_t block_size = std::size_t{64} << 10;

    // The handler owns the buffer, and waits for the library even after a timeout.
    void read_into(std::vector<char> block)
    {
        const std::span<char> buffer = block;
        auto count = [this, block = std::move(block)](act::event<std::size_t> done) mutable {
            error = error ? error : done.error;
            bytes += done.value;
            lines += std::ranges::count(std::span{block}.first(done.value), '\n');
            if (!error && done.value == block_size) {
                read_into(std::move(block));
            }
        };
        loop_.async<std::size_t>(
            loop_.by_index(std::move(count), {.timeout = std::chrono::seconds{30}}),
            aio_read_service, descriptor_, next_offset_, buffer);
        next_offset_ += block_size;
    }

    act::initiator loop_;
    int descriptor_;
    off_t next_offset_ = 0;
};

void count_lines(const std::string& path)
{
    const act::file source{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!source.is_open()) {
        throw std::system_error{errno, std::system_category(), path};
    }
    asio::io_context io;
    const act::proactor loop{io};
    line_counter counter{loop, source.native_handle()};
    io.run();
    if (counter.error) {
        throw std::system_error{counter.error, path};
    }
    fmt::print("{} bytes, {} lines\n", counter.bytes, counter.lines);
}

} // namespace

int main(int argc, char** argv)
{
    std::string path = "/etc/os-release";
    return sample::command_line{"posix_aio", "Counts the bytes and lines of a file with aio_read."}
        .option("file", "The file to read", path)
        .run(argc, argv, [&] { count_lines(path); });
}

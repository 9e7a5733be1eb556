// Copies a file with many reads and writes in flight.

#include "support/command_line.hpp"

#include <act/act.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <sys/stat.h>
#include <unistd.h>

namespace {

struct settings {
    std::string source;
    std::string target;
    std::size_t in_flight = 16;
    std::size_t block_size = std::size_t{256} << 10;
    bool no_ring = false;
};

void check(act::error error, std::string_view action, const std::string& path)
{
    if (error) {
        throw std::runtime_error{fmt::format("cannot {} '{}': {}", action, path, error.message())};
    }
}

act::error error_if(bool failed)
{
    return {failed ? errno : 0, std::system_category()};
}

/// Each step starts an operation, whose handler takes the next. An error leaves through
/// `io.run()`, and the destructors then cancel the rest.
class copier {
public:
    copier(const act::initiator& loop, const settings& chosen)
        : chosen_{chosen},
          loop_{loop},
          memory_(chosen.in_flight * chosen.block_size),
          files_{loop, {.use_ring = !chosen.no_ring}},
          timers_{loop},
          operations_{loop}
    {
        files_.async_open(chosen.source, {},
                          then<act::file>("open", chosen.source, [this](auto opened) {
                              open_target(std::move(opened.value));
                          }));
    }

    copier(const copier&) = delete;
    copier& operator=(const copier&) = delete;

    ~copier()
    {
        if (progress_) {
            show_progress();
            std::fputc('\n', stderr);
        }
    }

private:
    /// A tag that goes on with `next`, or else says what failed.
    template <class T>
    act::tag<std::function<void(act::event<T>)>> then(const char* action, const std::string& path,
                                                      std::function<void(act::event<T>)> next)
    {
        return {loop_,
                [action, &path, next = std::move(next)](act::event<T> done) {
                    check(done.error, action, path);
                    next(std::move(done));
                },
                {.group = operations_}};
    }

    // The target is not emptied yet: it may be the source under another name.
    void open_target(act::file source)
    {
        source_ = std::move(source);
        check(error_if(fstat(source_.native_handle(), &source_status_) != 0), "examine",
              chosen_.source);
        if (!S_ISREG(source_status_.st_mode)) {
            throw std::runtime_error{fmt::format(
                "'{}' is {}", chosen_.source,
                S_ISDIR(source_status_.st_mode) ? "a directory" : "not a regular file")};
        }
        const act::open_options how{.access = act::file_access::write,
                                    .create = true,
                                    .permissions =
                                        std::filesystem::perms{source_status_.st_mode & 0777}};
        files_.async_open(chosen_.target, how,
                          then<act::file>("open", chosen_.target, [this](auto opened) {
                              start_copying(std::move(opened.value));
                          }));
    }

    void start_copying(act::file target)
    {
        target_ = std::move(target);
        struct stat status{};
        check(error_if(fstat(target_.native_handle(), &status) != 0), "examine", chosen_.target);
        // Comparing the open files sees through links, and cannot race with a rename.
        if (status.st_dev == source_status_.st_dev && status.st_ino == source_status_.st_ino) {
            throw std::runtime_error{
                fmt::format("'{}' and '{}' are the same file", chosen_.source, chosen_.target)};
        }
        if (S_ISREG(status.st_mode)) {
            check(error_if(ftruncate(target_.native_handle(), 0) != 0), "empty", chosen_.target);
        }
        if (isatty(STDERR_FILENO) != 0) {
            progress_ = timers_.async_every(
                std::chrono::milliseconds{100},
                loop_.by_index([this](act::event<std::uint64_t>) { show_progress(); },
                               {.group = operations_}));
        }
        for (; busy_blocks_ < chosen_.in_flight; ++busy_blocks_) {
            read(std::span{memory_}.subspan(busy_blocks_ * chosen_.block_size, chosen_.block_size));
        }
    }

    void read(std::span<std::byte> block)
    {
        const std::uint64_t offset = std::exchange(next_offset_, next_offset_ + block.size());
        files_.async_read(source_, offset, block,
                          then<std::size_t>("read", chosen_.source, [=, this](auto got) {
                              write(block, offset, got.value);
                          }));
    }

    // A short read marks the end. The file's size would not do: under /proc, it is zero.
    void write(std::span<std::byte> block, std::uint64_t offset, std::size_t size)
    {
        if (size < block.size()) {
            end_ = std::min(end_, offset + size);
        }
        if (size == 0) {
            reuse(block);
            return;
        }
        files_.async_write(target_, offset, block.first(size),
                           then<std::size_t>("write", chosen_.target, [=, this](auto put) {
                               copied_ += put.value;
                               reuse(block);
                           }));
    }

    void reuse(std::span<std::byte> block)
    {
        if (next_offset_ < end_) {
            read(block);
        } else if (--busy_blocks_ == 0) {
            finish();
        }
    }

    // Some file systems admit to a full disk only at the sync, or the close.
    void finish()
    {
        if (copied_ != end_) {
            throw std::runtime_error{
                fmt::format("'{}' changed while it was copied", chosen_.source)};
        }
        const auto close = [this](act::event<void> synced) {
            if (synced.error != std::errc::invalid_argument) { // A device may have nothing to sync.
                check(synced.error, "write", chosen_.target);
            }
            files_.async_close(
                std::move(target_),
                then<void>("write", chosen_.target, [this](auto) { loop_.cancel(progress_); }));
        };
        files_.async_sync(target_, loop_.by_index(close, {.group = operations_}));
    }

    void show_progress() const
    {
        fmt::print(stderr, "\r{} of {} bytes", copied_, source_status_.st_size);
    }

    const settings& chosen_;
    act::initiator loop_;
    act::file source_;
    act::file target_;
    struct stat source_status_{};
    std::uint64_t next_offset_ = 0;
    std::uint64_t end_ = UINT64_MAX;
    std::uint64_t copied_ = 0;
    std::size_t busy_blocks_ = 0;
    act::token progress_;

    // Destroyed from the bottom up: the handlers are silenced, the kernel lets go, the memory goes.
    std::vector<std::byte> memory_;
    act::file_service files_;
    act::timer_service timers_;
    act::group operations_;
};

} // namespace

int main(int argc, char** argv)
{
    settings chosen;
    return sample::command_line{"file_copy", "Copies a file, with many reads and writes in flight."}
        .positional("SOURCE", chosen.source)
        .positional("TARGET", chosen.target)
        .option("in-flight", "Blocks in flight", chosen.in_flight, 1, 1024)
        .option("block-size", "Bytes in a block", chosen.block_size, 1, std::size_t{4} << 20)
        .flag("no-ring", "Use threads even where there is io_uring", chosen.no_ring)
        .run(argc, argv, [&] {
            asio::io_context io;
            const act::proactor loop{io};
            copier copying{loop, chosen};
            io.run();
        });
}

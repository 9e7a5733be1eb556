#pragma once

#include <act/services/file_service.hpp>

#include "support/fixture.hpp"

#include <fstream>
#include <functional>
#include <optional>
#include <span>
#include <sstream>
#include <string>

#include <sys/syscall.h>
#include <unistd.h>

namespace act::test {

struct file_fixture : loop_fixture {
    using transfer_handler = std::function<void(event<std::size_t>)>;

    /// Makes the service, and runs the rest of the test once for each back end.
    void serve_both_ways(file_options chosen = {})
    {
        chosen.use_ring = GENERATE(true, false);
        files.emplace(loop, chosen);
        // Only the build or the kernel may keep the ring from being tested.
        if (chosen.use_ring && files->ring_refusal() != errc::unsupported) {
            const bool kernel_has_rings =
                syscall(SYS_io_uring_setup, 1, nullptr) < 0 && errno == EFAULT;
            REQUIRE(static_cast<bool>(files->ring_refusal()) != kernel_has_rings);
        }
    }

    std::filesystem::path make(const std::string& name, const std::string& text) const
    {
        std::ofstream{folder.path() / name} << text;
        return folder.path() / name;
    }

    static std::string contents(const std::filesystem::path& path)
    {
        return (std::ostringstream{} << std::ifstream{path}.rdbuf()).str();
    }

    event<file> try_open(const std::filesystem::path& path, const open_options& how = {})
    {
        const recorder<file> opened;
        files->async_open(path, how, loop.by_index(opened));
        run_until([&] { return opened.size() == 1; });
        return std::move(opened.only());
    }

    file open(const std::filesystem::path& path, const open_options& how = {})
    {
        event<file> opened = try_open(path, how);
        REQUIRE(opened.error == act::error{});
        return std::move(opened.value);
    }

    token read(const file& source, std::uint64_t offset, std::span<char> into,
               const options& chosen = {})
    {
        return files->async_read(source, offset, std::as_writable_bytes(into),
                                 loop.by_index(on_transfer, chosen));
    }

    token write(const file& target, std::uint64_t offset, std::string_view text)
    {
        return files->async_write(target, offset, std::as_bytes(std::span{text}),
                                  loop.by_index(on_transfer));
    }

    /// Runs the loop, and gives the last read or write that ended.
    event<std::size_t> last_transfer()
    {
        run();
        REQUIRE(transfers.size() != 0);
        return transfers.events().back();
    }

    temporary_folder folder;
    recorder<std::size_t> transfers;
    transfer_handler on_transfer = transfers;
    recorder<void> endings;
    std::optional<file_service> files;
};

} // namespace act::test

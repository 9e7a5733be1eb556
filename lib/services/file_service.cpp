#include <act/services/file_service.hpp>

#include "services/file_backend.hpp"

#include <array>
#include <cerrno>
#include <limits>
#include <stdexcept>

#include <fcntl.h>

namespace act {
namespace {

using detail::file_request;
using detail::file_verb;

int open_flags(const open_options& how) noexcept
{
    const int access = how.access == file_access::read    ? O_RDONLY
                       : how.access == file_access::write ? O_WRONLY
                                                          : O_RDWR;
    return access | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (how.create ? O_CREAT : 0) |
           (how.exclusive ? O_CREAT | O_EXCL : 0) | (how.truncate ? O_TRUNC : 0);
}

/// The errno of a request that must not reach the kernel, or zero.
int errno_for(const file_request& request) noexcept
{
    if (request.verb == file_verb::open) {
        // Linux would read the path up to the null, and would truncate a file that is only read.
        const bool truncates_unwritable = (request.flags & (O_TRUNC | O_ACCMODE)) == O_TRUNC;
        return request.path.find('\0') != std::string::npos || truncates_unwritable ? EINVAL : 0;
    }
    if (!request.target) {
        return EBADF;
    }
    // A ring would take the largest offset for "wherever the last call ended".
    return std::cmp_greater(request.offset, std::numeric_limits<off_t>::max()) ? EINVAL : 0;
}

void start_checked(detail::file_backend& backend, any_ticket work, file_request&& request)
{
    constexpr std::array<label, 5> label_for_verb{"file open", "file read", "file write",
                                                  "file sync", "file close"};
    work.default_label(label_for_verb[static_cast<std::size_t>(request.verb)]);
    if (const int fault = errno_for(request)) {
        std::move(work).fail({fault, std::system_category()});
    } else {
        backend.start(std::move(work), std::move(request));
    }
}

} // namespace

file_service::file_service(const initiator& loop, const file_options& chosen) : handle_{loop, *this}
{
    if (chosen.max_queued == 0) {
        throw std::invalid_argument{"a file service needs room for at least one operation"};
    }
    if (!chosen.use_ring) {
        ring_refusal_ = explain(errc::unsupported, "the ring is turned off");
    } else {
        try {
            backend_ = detail::make_ring_backend(loop, chosen);
        } catch (const asio_system_error& refusal) {
            ring_refusal_ = refusal.code();
        }
    }
    if (!backend_) {
        backend_ = detail::make_pool_backend(loop, chosen);
    }
}

file_service::~file_service()
{
    handle_.reset();
    backend_->stop();
}

bool file_service::admits(any_ticket& work)
{
    if (!epoch_.is_inherited()) [[likely]] {
        return true;
    }
    backend_->stop();
    std::move(work).fail(detail::inherited_error("file_service"));
    return false;
}

void file_service::open(ticket<file> work, const std::filesystem::path& path,
                        const open_options& how)
{
    start_checked(*backend_, std::move(work),
                  {.verb = file_verb::open,
                   .path = path.native(),
                   .flags = open_flags(how),
                   .mode = static_cast<unsigned>(how.permissions)});
}

void file_service::read(ticket<std::size_t> work, shared_descriptor source, std::uint64_t offset,
                        std::span<std::byte> buffer)
{
    start_checked(*backend_, std::move(work), {file_verb::read, std::move(source), offset, buffer});
}

void file_service::write(ticket<std::size_t> work, shared_descriptor target, std::uint64_t offset,
                         std::span<const std::byte> buffer, std::shared_ptr<const void> owner)
{
    // A request has one kind of buffer. That of a write is only read.
    const std::span bytes{const_cast<std::byte*>(buffer.data()), buffer.size()};
    start_checked(*backend_, std::move(work),
                  {file_verb::write, std::move(target), offset, bytes, 0, std::move(owner)});
}

void file_service::sync(ticket<void> work, shared_descriptor target)
{
    start_checked(*backend_, std::move(work), {file_verb::sync, std::move(target)});
}

void file_service::close(ticket<void> work, shared_descriptor target)
{
    work.default_label("file close");
    if (target.use_count() > 1) {
        work.hold();
        target->report_close_to(handle_.loop(), std::move(work));
    } else {
        start_checked(*backend_, std::move(work), {file_verb::close, std::move(target)});
    }
}

} // namespace act

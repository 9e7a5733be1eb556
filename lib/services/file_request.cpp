#include "services/file_request.hpp"

#include <act/services/file.hpp>

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace act::detail {
namespace {

act::error error_of(int result) noexcept
{
    if (result == -ECANCELED) {
        return errc::cancelled;
    }
    return {result < 0 ? -result : 0, std::system_category()};
}

void finish_open(ticket<file> work, int result) noexcept
{
    if (result < 0) {
        std::move(work).fail(error_of(result));
        return;
    }
    file opened{result};
    // Pipes are refused: a ring would ignore offsets, and a thread could block for ever. O_NONBLOCK
    // only kept the open itself from blocking, so it is cleared.
    if ((::lseek(result, 0, SEEK_CUR) < 0 && errno == ESPIPE) || ::fcntl(result, F_SETFL, 0) < 0) {
        const act::error refusal = error_of(-errno);
        opened = {};
        std::move(work).fail(refusal);
        return;
    }
    std::move(work).complete(std::move(opened));
}

} // namespace

bool file_request::needs_another_call(int result) noexcept
{
    // A ring cancels by itself what a thread submitted, when that thread ends.
    if (result == -EINTR || result == -ECANCELED) {
        return verb != file_verb::close;
    }
    if (result <= 0 || buffer.empty()) {
        return false;
    }
    const auto size = static_cast<std::size_t>(result);
    offset += size;
    transferred += size;
    buffer = buffer.subspan(size);
    return !buffer.empty();
}

void file_request::finish(any_ticket work, int result) const noexcept
{
    switch (verb) {
    case file_verb::open:
        finish_open(ticket<file>::restore(std::move(work)), result);
        break;
    case file_verb::read:
    case file_verb::write: {
        const bool stuck = verb == file_verb::write && result == 0 && !buffer.empty();
        ticket<std::size_t>::restore(std::move(work))
            .fail(error_of(stuck ? -ENOSPC : result), transferred);
        break;
    }
    case file_verb::sync:
    case file_verb::close:
        ticket<void>::restore(std::move(work)).fail(error_of(result), {});
        break;
    }
}

} // namespace act::detail

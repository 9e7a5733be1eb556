#include <act/services/file.hpp>

#include "services/descriptor.hpp"

#include <cerrno>

#include <unistd.h>

namespace act {

detail::descriptor::~descriptor()
{
    const int error = number_ < 0 || ::close(number_) == 0 ? 0 : errno;
    // An answer inside a turn would overtake those that the file's threads have already sent.
    if (loop_ && loop_->in_turn()) {
        loop_->collect_tickets();
    }
    std::move(closed_).fail({error, std::system_category()}, {});
}

file::file(int descriptor)
    : descriptor_{descriptor >= 0 ? std::make_shared<detail::descriptor>(descriptor) : nullptr}
{
}

int file::native_handle() const noexcept
{
    return is_open() ? descriptor_->number() : -1;
}

} // namespace act

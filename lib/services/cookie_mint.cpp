#include "services/cookie_mint.hpp"

#include <act/core/driver.hpp>

#include <span>

namespace act::detail {

cookie_mint::cookie_mint()
{
    fill_from_system(std::as_writable_bytes(std::span{&key_, 1}));
    key_ |= 1U;
}

void* cookie_mint::next() noexcept
{
    // The multiples of an odd number go through every value before they come back to zero.
    last_ += key_;
    return reinterpret_cast<void*>(last_); // NOLINT(performance-no-int-to-ptr): never followed.
}

} // namespace act::detail

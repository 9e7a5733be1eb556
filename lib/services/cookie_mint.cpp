#include <act/services/detail/cookie_mint.hpp>

#include <random>

namespace act::detail {

cookie_mint::cookie_mint()
{
    std::random_device source;
    key_ = std::uniform_int_distribution<std::uintptr_t>{}(source) | 1U;
}

void* cookie_mint::next() noexcept
{
    // The multiples of an odd number go through every value before they come back to zero.
    last_ += key_;
    return reinterpret_cast<void*>(last_); // NOLINT(performance-no-int-to-ptr): never followed.
}

} // namespace act::detail

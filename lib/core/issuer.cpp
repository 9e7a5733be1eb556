#include <act/core/issuer.hpp>

#include "core/tracer.hpp"

namespace act {

std::uint64_t issuer::random_bits() const
{
    std::uint64_t bits = 0;
    fill_random(std::as_writable_bytes(std::span{&bits, 1}));
    return bits;
}

detail::observation* issuer::observed(token operation) const
{
    return dispatcher_->tracer().observed(operation);
}

} // namespace act

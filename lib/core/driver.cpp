#include <act/core/driver.hpp>
#include <act/core/error.hpp>

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace act {

void detail::fill_from_system(std::span<std::byte> bytes)
{
    constexpr std::size_t most_at_once = 256;
    while (!bytes.empty()) {
        const std::size_t size = std::min(bytes.size(), most_at_once);
        if (::getentropy(bytes.data(), size) != 0) {
            throw system_error{{errno, std::system_category()}, "no random bytes"};
        }
        bytes = bytes.subspan(size);
    }
}

std::uint64_t driver::random_bits()
{
    std::uint64_t bits = 0;
    fill_random(std::as_writable_bytes(std::span{&bits, 1}));
    return bits;
}

} // namespace act

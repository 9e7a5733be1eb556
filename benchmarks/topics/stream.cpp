#include "topics/stream.hpp"

#include <array>
#include <cstring>

namespace bench::topics {
namespace {

using words = std::array<std::uint64_t, chunk / sizeof(std::uint64_t)>;

} // namespace

void write_message(const stream& shape, std::uint64_t number, std::span<std::byte> bytes)
{
    const words pattern{number, number, number, number};
    for (const std::span part : {bytes.first(shape.edge), bytes.last(shape.edge)}) {
        for (std::size_t at = 0; at < part.size(); at += chunk) {
            std::memcpy(&part[at], pattern.data(), chunk);
        }
    }
}

void check_message(const stream& shape, std::uint64_t number, std::span<const std::byte> bytes)
{
    check(bytes.size() == shape.size, "a message has the wrong size");
    std::uint64_t difference = 0;
    for (const std::span part : {bytes.first(shape.edge), bytes.last(shape.edge)}) {
        for (std::size_t at = 0; at < part.size(); at += chunk) {
            words found;
            std::memcpy(found.data(), &part[at], chunk);
            difference |= ((found[0] ^ number) | (found[1] ^ number)) |
                          ((found[2] ^ number) | (found[3] ^ number));
        }
    }
    check(difference == 0, "a message is lost, out of order or damaged");
}

} // namespace bench::topics

#include <act/rpc/detail/container_decoders.hpp>

#include <algorithm>

namespace act::rpc::detail {

void decode_fixed_bytes(reader& in, void* target, std::size_t size, bool may_be_shorter)
{
    const char* const start = in.position();
    std::string_view bytes;
    if (!in.read_bytes(bytes) || bytes.size() > size || (bytes.size() < size && !may_be_shorter)) {
        throw_wrong_bytes(start, size, may_be_shorter);
    }
    char* const rest = std::ranges::copy(bytes, static_cast<char*>(target)).out;
    std::fill_n(rest, size - bytes.size(), '\0');
}

void enter_array_of(reader& in, std::size_t elements)
{
    const char* const start = in.position();
    const head found = in.step();
    if (found.type != msgpack::type::ARRAY || found.number != elements) {
        throw_wrong_length(start, elements);
    }
}

} // namespace act::rpc::detail

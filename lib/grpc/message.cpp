#include "grpc/framing.hpp"

#include <act/grpc/message.hpp>

#include <fmt/format.h>

#include <limits>

namespace act::grpc::detail {

void write_message(byte_buffer& out, const message_to_pack& packed)
{
    const std::size_t size = packed.content.ByteSizeLong();
    if (size > std::numeric_limits<std::int32_t>::max()) {
        throw act::explain(errc::too_large, "a protobuf message has at most 2 GiB");
    }
    if (!packed.content.IsInitialized()) [[unlikely]] {
        throw act::explain(errc::bad_arguments,
                           fmt::format("a {} lacks required fields: {}",
                                       packed.content.GetTypeName(),
                                       packed.content.InitializationErrorString()));
    }
    static_cast<void>(out.room(size + prefix_size + 1));
    write_value_head(out, static_cast<std::uint32_t>(size), packed.chosen);
    packed.content.SerializeWithCachedSizesToArray(
        reinterpret_cast<std::uint8_t*>(out.data() + out.size()));
    out.resize(out.size() + size);
}

bool read_message(rpc::detail::reader& in, rpc::detail::arena& memory,
                  google::protobuf::MessageLite& target)
{
    const char* const start = in.position();
    const std::optional<message_bytes> found = read_value(in);
    if (!found) [[unlikely]] {
        rpc::detail::throw_mismatch(start, "a protobuf message");
    }
    memory.add_decoded(found->bytes.size());
    if (!target.ParsePartialFromArray(found->bytes.data(), static_cast<int>(found->bytes.size())) ||
        !target.IsInitialized()) [[unlikely]] {
        throw act::explain(errc::malformed,
                           fmt::format("the message is not a valid {}", target.GetTypeName()));
    }
    return found->chosen == compression::on;
}

} // namespace act::grpc::detail

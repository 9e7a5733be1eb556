#include "rpc/msgpack_rpc/metadata_frames.hpp"

#include "rpc/msgpack_rpc/fields.hpp"
#include "rpc/msgpack_rpc/wire.hpp"

namespace act::rpc::detail::wire {
namespace {

void write_entries(byte_buffer& out, const metadata& sent)
{
    for (const auto& [key, value] : sent) {
        // A value need not be UTF-8, which a strict reader demands of a string.
        packer{out}.pack(key).pack(
            msgpack::type::raw_ref{value.data(), static_cast<std::uint32_t>(value.size())});
    }
}

} // namespace

void write_request_metadata(byte_buffer& out, const metadata& sent, bool as_request)
{
    as_request ? begin_request(out, early_metadata_id, request_metadata)
               : begin_notification(out, request_metadata);
    packer{out}.pack_array(static_cast<std::uint32_t>(2 * sent.size()));
    write_entries(out, sent);
}

void write_reply_metadata(byte_buffer& out, std::uint64_t id, const metadata& sent)
{
    begin_notification(out, reply_metadata);
    packer{out}.pack_array(static_cast<std::uint32_t>(1 + (2 * sent.size()))).pack(id);
    write_entries(out, sent);
}

received_metadata read_metadata(reader params, bool has_id)
{
    received_metadata found;
    metadata::builder entries;
    const head array = params.step();
    if (array.type == msgpack::type::ARRAY && array.number != 0 &&
        (!has_id || read_unsigned(params, found.id))) {
        std::string_view key;
        std::string_view value;
        for (std::uint64_t pairs = (array.number - (has_id ? 1 : 0)) / 2;
             pairs != 0 && params.read_bytes(key) && params.read_bytes(value); --pairs) {
            entries.add(key, value);
        }
    }
    found.entries = std::move(entries).finish();
    return found;
}

} // namespace act::rpc::detail::wire

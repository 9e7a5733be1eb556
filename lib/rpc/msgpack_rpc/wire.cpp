#include "rpc/msgpack_rpc/wire.hpp"

#include "rpc/wire_error.hpp"

#include <act/rpc/value.hpp>

#include <algorithm>

namespace act::rpc::detail::wire {
namespace {

std::optional<std::string_view> text_in(const msgpack::object& item)
{
    if (item.type == msgpack::type::STR || item.type == msgpack::type::BIN) {
        return item.as<std::string_view>();
    }
    return std::nullopt;
}

} // namespace

void write_error(byte_buffer& out, std::uint64_t id, act::error error, bool with_kind,
                 std::size_t max_message)
{
    std::string annex = with_kind ? annex_of(error) : std::string{};
    if (annex.size() > max_message / 2) {
        annex.clear();
    }
    const std::size_t framing = 24 + annex.size();
    packer rest{out};
    rest.pack_array(4)
        .pack(static_cast<std::uint8_t>(message_type::reply))
        .pack(id)
        .pack_array(with_kind ? 3 : 2);
    // As binary data, its nesting does not count against the message's.
    annex.empty()
        ? rest.pack(0)
        : rest.pack(msgpack::type::raw_ref{annex.data(), static_cast<std::uint32_t>(annex.size())});
    rest.pack(text_of(error, std::max(max_message, framing) - framing));
    if (with_kind) {
        rest.pack(number_of(kind_of(error)));
    }
    rest.pack_nil();
}

act::error read_error(const char* value, bool with_kind)
{
    reader in{value};
    const msgpack::object error = in.shallow();
    std::optional<std::string_view> text = text_in(error);
    std::uint64_t kind = 0;
    std::string_view annex;
    const std::uint32_t elements = error.type == msgpack::type::ARRAY ? error.via.array.size : 0;
    // An act peer too leaves out the kind until it knows that this side is one.
    const bool has_kind = with_kind && elements == 3;
    if (elements == 2 || has_kind) {
        if (has_kind) {
            annex = text_in(reader{in}.shallow()).value_or("");
        }
        in.skip();
        text = text_in(in.shallow());
        const head number = has_kind && text ? in.step() : head{};
        if (number.type == msgpack::type::POSITIVE_INTEGER) {
            kind = number.number;
        }
    }
    if (!text) {
        return explain(errc::failed, value_view::trust(reader{value}.skip()).to_string());
    }
    return error_from_peer(kind, *text, annex);
}

} // namespace act::rpc::detail::wire

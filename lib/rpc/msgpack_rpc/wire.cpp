#include "rpc/msgpack_rpc/wire.hpp"

#include "rpc/error_kinds.hpp"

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
    constexpr std::size_t framing = 24;
    packer rest{out};
    begin(rest, 4, message_type::reply).pack(id).pack_array(with_kind ? 3 : 2).pack(0);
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
    errc kind = errc::failed;
    const std::uint32_t elements = error.type == msgpack::type::ARRAY ? error.via.array.size : 0;
    // An act peer too leaves out the kind until it knows that this side is one.
    const bool has_kind = with_kind && elements == 3;
    if (elements == 2 || has_kind) {
        in.skip();
        text = text_in(in.shallow());
        const head number = has_kind && text ? in.step() : head{};
        if (number.type == msgpack::type::POSITIVE_INTEGER) {
            kind = kind_numbered(number.number);
        }
    }
    if (!text) {
        return explain(kind, value_view::trust(reader{value}.skip()).to_string());
    }
    return *text == act::error{kind}.message() ? act::error{kind} : act::error{kind, *text};
}

} // namespace act::rpc::detail::wire

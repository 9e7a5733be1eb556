// The scanner and the reader, held against msgpack-cxx's unpacker.

#include "support/require.hpp"
#include "support/script.hpp"
#include "support/unpack.hpp"
#include "targets.hpp"

#include <act/rpc/detail/encoding/scanner.hpp>

namespace act::fuzz {
namespace {

constexpr rpc::detail::scanner::bounds scanner_bounds{.bytes = 600, .items = 200, .depth = 20};

struct extent {
    std::size_t items = 1;
    std::size_t depth = 0;
};

extent extent_of(const msgpack::object& value)
{
    extent whole;
    const auto add = [&whole](const msgpack::object& child) {
        const extent part = extent_of(child);
        whole = {whole.items + part.items, std::max(whole.depth, part.depth + 1)};
    };
    if (value.type == msgpack::type::ARRAY) {
        std::ranges::for_each(std::span{value.via.array.ptr, value.via.array.size}, add);
    } else if (value.type == msgpack::type::MAP) {
        for (const msgpack::object_kv& entry : std::span{value.via.map.ptr, value.via.map.size}) {
            add(entry.key);
            add(entry.val);
        }
    }
    return whole;
}

} // namespace

void scan_value(std::string_view input)
{
    rpc::detail::scanner scanner{scanner_bounds};
    std::string bytes;
    std::size_t refused_before = 0;
    frame found;
    for (const step& next : read_script(input)) {
        refused_before = bytes.size();
        bytes += next.bytes;
        const std::vector<char> exact(bytes.begin(), bytes.end()); // So that ASan sees an overrun.
        found = scanner.scan({exact.data(), exact.size()});
        if (found.what != frame::kind::incomplete) {
            break;
        }
    }

    std::size_t size = 0;
    const auto wanted = unpack(bytes, size, scanner_bounds.items);
    if (!wanted) {
        require(found.what != frame::kind::message, "what is not a value is never taken for one");
        return;
    }
    const auto [items, depth] = extent_of(wanted->get());
    if (size > scanner_bounds.bytes || items > scanner_bounds.items ||
        depth > scanner_bounds.depth) {
        require(found.fault == errc::too_large || found.fault == errc::too_deep,
                "a value over a limit is refused as such");
        return;
    }
    require(found.what == frame::kind::message && found.size == size && refused_before < size,
            "a value is found as soon as it is whole, with its size");

    const rpc::value parsed = rpc::value::parse(std::string_view{bytes}.substr(0, size));
    require(rpc::detail::reader{parsed.bytes()}.skip().size() == size, "a skip ends where it does");
    rpc::detail::arena memory;
    // Packed again, so that a NaN equals itself.
    require(rpc::value::of(rpc::detail::reader{parsed.bytes()}.object(memory)) ==
                rpc::value::of(wanted->get()),
            "the reader builds what the unpacker does");
    require(!parsed.to_string().empty(), "every value prints");
}

} // namespace act::fuzz

#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/value.hpp>

#include <span>

namespace act::rpc::detail {

// It grows with the input, so that a program which raises `max_message` can fill that too.
void arena::check_allowance(const char* position) const
{
    if (charged_ > allowance + (4 * static_cast<std::size_t>(position - start_))) {
        throw mismatch{fmt::format("is over the limit of {} MiB of memory", allowance >> 20)};
    }
}

// NOLINTBEGIN(misc-no-recursion): the scanner has bounded the depth.
void reader::fill(msgpack::object& container, arena& memory)
{
    reader in = *this; // A copy can stay in a register.
    const auto read = [&](msgpack::object& item) __attribute__((always_inline)) {
        if (in.shallow_into(item)) {
            at_ = in.at_;
            fill(item, memory);
            in.at_ = at_;
        }
    };
    if (container.type == msgpack::type::ARRAY) {
        msgpack::object_array& array = container.via.array;
        array.ptr = memory.allocate<msgpack::object>(array.size);
        for (msgpack::object& element : std::span{array.ptr, array.size}) {
            read(element);
        }
    } else {
        msgpack::object_map& map = container.via.map;
        map.ptr = memory.allocate<msgpack::object_kv>(map.size);
        for (msgpack::object_kv& entry : std::span{map.ptr, map.size}) {
            read(entry.key);
            read(entry.val);
        }
    }
    at_ = in.at_;
}
// NOLINTEND(misc-no-recursion)

std::string describe(const char* value)
{
    using enum msgpack::type::object_type;
    reader in{value};
    const msgpack::object item = reader{in}.shallow();
    switch (item.type) {
    case STR:
        return "a string";
    case BIN:
        return "binary data";
    case EXT:
        return "an extension value";
    case ARRAY:
        return fmt::format("an array of {}", item.via.array.size);
    case MAP:
        return "a map";
    case FLOAT32:
    case FLOAT64:
        return fmt::format("the float {}", item.via.f64);
    case NIL:
        return "nil";
    default:
        return value_view::trust(in.skip()).to_string();
    }
}

} // namespace act::rpc::detail

#include <act/core/error.hpp>
#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/value.hpp>

#include <bit>
#include <span>

namespace act::rpc::detail {

// It grows with the input, so that a program which raises `max_message` can fill that too.
void arena::check_allowance(const char* position) const
{
    if (charged_ > allowance + (4 * static_cast<std::size_t>(position - start_))) {
        throw mismatch{fmt::format("is over the limit of {} MiB of memory", allowance >> 20)};
    }
}

void arena::reserve()
{
    // A message that was let in may always be copied once, as a string is.
    if (!*budget_ || decoded_size_ <= input_size_) {
        return;
    }
    const act::detail::memory_budget& budget = **budget_;
    // A vector holds its elements twice while it grows.
    if (decoded_size_ > budget.limit() / 2) {
        throw mismatch{"would take over half of the server's max_memory"};
    }
    if (!reserved_) {
        reserved_ = std::make_unique<act::detail::memory_charge>(*budget_);
    }
    reserved_->resize(2 * decoded_size_); // Before the check, so that other threads see it.
    if (budget.is_exceeded_by(budget.limit() / 8)) {
        throw explain(errc::overloaded, "the server has no memory for the arguments");
    }
}

msgpack::object reader::shallow() noexcept
{
    using enum msgpack::type::object_type;
    const head found = step();
    const auto size = static_cast<std::uint32_t>(found.number);
    msgpack::object item;
    item.type = found.type;
    switch (found.type) {
    case NEGATIVE_INTEGER:
        item.via.i64 = static_cast<std::int64_t>(found.number);
        item.type = item.via.i64 < 0 ? NEGATIVE_INTEGER : POSITIVE_INTEGER;
        break;
    case BOOLEAN:
        item.via.boolean = found.number != 0;
        break;
    case FLOAT32:
        item.via.f64 = static_cast<double>(std::bit_cast<float>(size));
        break;
    case FLOAT64:
        item.via.f64 = std::bit_cast<double>(found.number);
        break;
    case STR:
        item.via.str = {size, at_ - size};
        break;
    case BIN:
        item.via.bin = {size, at_ - size};
        break;
    case EXT:
        item.via.ext = {size, at_ - size - 1};
        break;
    case ARRAY:
        item.via.array = {size, nullptr};
        break;
    case MAP:
        item.via.map = {size, nullptr};
        break;
    default:
        item.via.u64 = found.number;
    }
    return item;
}

// NOLINTNEXTLINE(misc-no-recursion): the scanner has bounded the depth.
msgpack::object reader::object(arena& memory)
{
    msgpack::object item = shallow();
    if (item.type == msgpack::type::ARRAY) {
        msgpack::object_array& array = item.via.array;
        array.ptr = memory.allocate<msgpack::object>(array.size);
        for (msgpack::object& element : std::span{array.ptr, array.size}) {
            element = object(memory);
        }
    } else if (item.type == msgpack::type::MAP) {
        msgpack::object_map& map = item.via.map;
        map.ptr = memory.allocate<msgpack::object_kv>(map.size);
        for (msgpack::object_kv& entry : std::span{map.ptr, map.size}) {
            entry = {object(memory), object(memory)}; // Braces evaluate in order.
        }
    }
    return item;
}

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

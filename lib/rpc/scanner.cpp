#include <act/rpc/detail/head.hpp>
#include <act/rpc/detail/scanner.hpp>

namespace act::rpc::detail {

frame scanner::scan(std::string_view input)
{
    std::uint64_t at = offset_;
    std::uint64_t owed = owed_;
    std::uint64_t items = items_;
    std::size_t depth = depth_;
    while (owed != 0 && at < input.size()) {
        const head found = read_head(input.data() + at, input.size() - at);
        if (found.size > input.size() - at) {
            break;
        }
        if (found.type == msgpack::type::NIL &&
            static_cast<unsigned char>(input[at]) == unused_marker) [[unlikely]] {
            return frame::invalid("the input is not MessagePack");
        }
        at += found.size + found.payload;
        --owed;
        if (const std::uint64_t children = found.children; children != 0) {
            items += children;
            if (items > most_.items) [[unlikely]] {
                return frame::invalid("message over the limit of items", errc::too_large);
            }
            if (depth >= most_.depth) [[unlikely]] {
                return frame::invalid("message over the limit of nesting", errc::too_deep);
            }
            if (depth == owed_outside_.size()) [[unlikely]] {
                owed_outside_.push_back(0);
            }
            owed_outside_[depth++] = std::exchange(owed, children);
        }
        while (owed == 0 && depth != 0) {
            owed = owed_outside_[--depth];
        }
    }
    // Each item that is owed takes a byte at least.
    if (at + owed > most_.bytes) [[unlikely]] {
        return frame::invalid("message over the limit of bytes", errc::too_large);
    }
    if (owed == 0 && at <= input.size()) [[likely]] {
        reset();
        return frame::message(at);
    }
    offset_ = at;
    owed_ = owed;
    items_ = items;
    depth_ = depth;
    return frame::incomplete();
}

void scanner::reset() noexcept
{
    offset_ = 0;
    items_ = 1;
    owed_ = 1;
    depth_ = 0;
}

} // namespace act::rpc::detail

#include <act/rpc/detail/encoding/scanner.hpp>

namespace act::rpc::detail {

frame scanner::scan(std::string_view input)
{
    return walk(input, stopped_at_);
}

frame scanner::scan_inside(std::string_view input, std::size_t offset, std::uint32_t elements,
                           std::uint32_t passed)
{
    if (elements >= limits_.items || limits_.depth == 0) [[unlikely]] {
        return scan(input);
    }
    return walk(input, {.offset = offset,
                        .items = std::uint64_t{elements} + 1,
                        .remaining = elements - passed,
                        .open_to_the_end = 1});
}

[[gnu::always_inline]] inline frame scanner::walk(std::string_view input, const progress& from)
{
    enum class step : std::uint8_t { taken, opened, cut_short, unknown };

    progress now = from;
    std::uint64_t& at = now.offset;
    std::uint64_t& remaining = now.remaining;
    while (remaining != 0 && at < input.size()) {
        if (remaining == 1 && now.last_element == 0) {
            now.last_element = at;
        }
        const char* const item = input.data() + at;
        const std::size_t available = input.size() - at;
        std::uint64_t children = 0;
        const step made =
            with_head(item, available, [&](const head& found) __attribute__((always_inline)) {
                if (found.size > 1 && found.size > available) [[unlikely]] {
                    return step::cut_short;
                }
                if (found.type == msgpack::type::NIL &&
                    static_cast<unsigned char>(*item) == unused_marker) [[unlikely]] {
                    return step::unknown;
                }
                at += found.size + found.payload;
                children = found.children;
                return children != 0 ? step::opened : step::taken;
            });
        if (made == step::cut_short) {
            break;
        }
        if (made == step::unknown) {
            return frame::invalid("the input is not MessagePack");
        }
        --remaining;
        if (made == step::opened) {
            now.items += children;
            if (now.items > limits_.items) [[unlikely]] {
                return frame::invalid("message over the limit of items", errc::too_large);
            }
            // Containers that have ended are popped only here, so that a scalar costs nothing.
            while (!remaining_outside_.empty() && remaining_outside_.back() > remaining) {
                remaining_outside_.pop_back();
            }
            if (now.open_to_the_end + remaining_outside_.size() >= limits_.depth) [[unlikely]] {
                return frame::invalid("message over the limit of nesting", errc::too_deep);
            }
            if (remaining == 0) {
                ++now.open_to_the_end;
            } else {
                remaining_outside_.push_back(std::uint64_t{remaining});
            }
            remaining += children;
        }
    }
    // Each remaining item takes a byte at least.
    if (at + remaining > limits_.bytes) [[unlikely]] {
        return frame::invalid("message over the limit of bytes", errc::too_large);
    }
    if (remaining == 0 && at <= input.size()) [[likely]] {
        reset();
        last_element_ = now.last_element;
        return frame::message(at);
    }
    stopped_at_ = now;
    return frame::incomplete(at + remaining);
}

void scanner::reset() noexcept
{
    if (!is_at_start()) {
        stopped_at_ = {};
    }
    remaining_outside_.clear();
}

} // namespace act::rpc::detail

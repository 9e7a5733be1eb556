#include <act/rpc/detail/head.hpp>
#include <act/rpc/detail/scanner.hpp>

namespace act::rpc::detail {

frame scanner::scan(std::string_view input)
{
    enum class step : std::uint8_t { taken, opened, cut_short, unknown };

    std::uint64_t at = offset_;
    std::uint64_t owed = owed_;
    if (at == 0) {
        last_element_ = 0;
    }
    while (owed != 0 && at < input.size()) {
        if (owed == 1 && last_element_ == 0) {
            last_element_ = at;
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
        --owed;
        if (made == step::opened) {
            items_ += children;
            if (items_ > most_.items) [[unlikely]] {
                return frame::invalid("message over the limit of items", errc::too_large);
            }
            // Containers that have ended are left until now, so that a scalar costs nothing here.
            while (!owed_outside_.empty() && owed_outside_.back() > owed) {
                owed_outside_.pop_back();
            }
            if (owed_outside_.size() >= most_.depth) [[unlikely]] {
                return frame::invalid("message over the limit of nesting", errc::too_deep);
            }
            owed_outside_.push_back(std::uint64_t{owed});
            owed += children;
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
    return frame::incomplete(at + owed);
}

void scanner::reset() noexcept
{
    offset_ = 0;
    items_ = 1;
    owed_ = 1;
    owed_outside_.clear();
}

} // namespace act::rpc::detail

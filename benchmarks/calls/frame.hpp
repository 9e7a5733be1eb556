#pragma once

#include "harness/check.hpp"

#include <asio/buffer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace bench::calls {

/// The peers' wire format: this header in host byte order, then `length` bytes.
struct frame_header {
    std::uint32_t length;
    std::uint32_t id;
};

inline constexpr std::size_t longest_body = std::size_t{16} << 20;

inline void check_length(frame_header header)
{
    check(header.length <= longest_body, "a frame is too long");
}

inline void append_frame(std::string& out, std::uint32_t id, std::string_view body)
{
    const frame_header header{.length = static_cast<std::uint32_t>(body.size()), .id = id};
    out.append(reinterpret_cast<const char*>(&header), sizeof header);
    out.append(body);
}

inline std::string make_frame(std::uint32_t id, std::string_view body)
{
    std::string frame;
    frame.reserve(sizeof(frame_header) + body.size());
    append_frame(frame, id, body);
    return frame;
}

/// Finds all the whole frames that each read brings.
class frame_reader {
public:
    asio::mutable_buffer space() { return asio::buffer(bytes_) + filled_; }

    /// Takes in `count` bytes that were read into `space()`, and calls `on_frame(id, body)`.
    template <class OnFrame>
    void commit(std::size_t count, const OnFrame& on_frame)
    {
        const bool was_full = filled_ + count == bytes_.size();
        std::string_view rest{bytes_.data(), filled_ + count};
        frame_header header{};
        while (rest.size() >= sizeof header) {
            std::memcpy(&header, rest.data(), sizeof header);
            check_length(header);
            if (rest.size() < sizeof header + header.length) {
                break;
            }
            on_frame(header.id, rest.substr(sizeof header, header.length));
            rest.remove_prefix(sizeof header + header.length);
        }
        if (rest.data() != bytes_.data()) {
            std::memmove(bytes_.data(), rest.data(), rest.size());
        }
        filled_ = rest.size();
        if (was_full) {
            bytes_.resize(std::max({bytes_.size(), busy_size, sizeof header + header.length}));
        }
    }

private:
    // Small until a read fills it, so that thousands of connections are cheap.
    static constexpr std::size_t first_size = 4096;
    static constexpr std::size_t busy_size = std::size_t{128} * 1024;

    std::vector<char> bytes_ = std::vector<char>(first_size);
    std::size_t filled_ = 0;
};

} // namespace bench::calls

#include <act/channel/detail/send_queue.hpp>

#include <fmt/format.h>

namespace act::detail {

act::error message_over_limit(std::size_t limit)
{
    return explain(errc::too_large, fmt::format("message over the limit of {} bytes", limit));
}

void send_queue::begin_datagram()
{
    static_cast<void>(bytes().room(sizeof(datagram_prefix)));
    bytes().resize(bytes_held() + sizeof(datagram_prefix));
}

act::error send_queue::end_datagram_or_refuse(std::size_t offset, std::uint64_t id)
{
    const std::size_t prefix_size = carries_datagrams_ ? sizeof(datagram_prefix) : 0;
    const datagram_prefix prefix{bytes_held() - offset - prefix_size, id};
    if (prefix.size > max_message_) [[unlikely]] {
        bytes().resize(offset);
        return message_over_limit(max_message_);
    }
    std::memcpy(bytes().data() + offset, &prefix, prefix_size);
    return success_;
}

} // namespace act::detail

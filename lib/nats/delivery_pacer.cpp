#include "nats/delivery_pacer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace act::nats::detail {
namespace {

/// nats.c does not tell the size of the headers, but a message is one block that ends in its data.
/// Laid out in any other way it would seem huge, and just be destroyed at once.
std::size_t size_of(const natsMsg* message) noexcept
{
    return reinterpret_cast<std::uintptr_t>(natsMsg_GetData(message)) -
           reinterpret_cast<std::uintptr_t>(message) +
           static_cast<std::size_t>(natsMsg_GetDataLength(message));
}

} // namespace

void delivery_pacer::end_read()
{
    {
        const std::scoped_lock held{read_mutex_};
        ++read_edges_;
    }
    read_ended_.notify_all();
}

void delivery_pacer::await_end_of_read()
{
    // Under TLS a read can block, and the delivery thread serves other connections too.
    constexpr std::chrono::milliseconds longest{1};
    if (const std::uint64_t seen = read_edges_; seen % 2 != 0) {
        std::unique_lock held{read_mutex_};
        read_ended_.wait_for(held, longest, [&] { return read_edges_ != seen; });
    }
}

void delivery_pacer::discard(message_pointer delivered)
{
    constexpr std::size_t most_bytes = 512 << 10;
    const std::scoped_lock held{discarded_mutex_};
    discarded_bytes_ += std::min(size_of(delivered.get()), most_bytes);
    discarded_.push_back(std::move(delivered));
    if (discarded_bytes_ >= most_bytes) {
        discarded_.clear();
        discarded_bytes_ = 0;
    }
}

} // namespace act::nats::detail

#include "rpc/result_relay.hpp"

#include <optional>
#include <utility>

namespace act::rpc::detail {
namespace {

/// A stream is paused while this much waits for the caller.
constexpr std::size_t max_unread_bytes = 64 << 10;
/// What an item counts for beyond its bytes, which bounds the number of items too.
constexpr std::size_t unread_item_overhead = 1 << 10;

} // namespace

bool result_relay::pass_item(const issuer& loop, const event<value>& item, any_ticket& caller)
{
    std::optional<item_window> opening;
    if (!std::exchange(is_streaming_, true)) {
        // One batch is being delivered while the next arrives.
        opening = {2 * (max_unread_bytes / unread_item_overhead + 1),
                   [this, &loop, work = item.token] {
                       unread_ = 0;
                       loop.resume(work);
                   }};
    }
    arena memory;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): MessagePack has its own lengths.
    if (result_.emit(item.value.bytes().data(), memory, caller, opening ? &*opening : nullptr) !=
        emitted::accepted) {
        return false;
    }
    unread_ += item.value.bytes().size() + unread_item_overhead;
    if (unread_ >= max_unread_bytes) {
        loop.pause(item.token);
    }
    return true;
}

void result_relay::pass_result(const value& result, any_ticket& caller) const
{
    arena memory;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): as above.
    result_.complete(result.bytes().data(), memory, caller);
}

} // namespace act::rpc::detail

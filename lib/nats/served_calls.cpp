#include "nats/served_calls.hpp"

#include <utility>

namespace act::nats::detail {

std::uint64_t served_calls::add(std::string_view reply, std::size_t key_size)
{
    if (free_.empty()) {
        free_.push_back(calls_.size());
        calls_.emplace_back();
    }
    const std::uint64_t id = free_.back();
    free_.pop_back();
    call& added = calls_[id];
    added.reply = reply;
    const std::string_view key = std::string_view{added.reply}.substr(0, key_size);
    if (key_size != 0 && by_key_.emplace(key, id).second) {
        added.key = key;
    }
    return id;
}

void served_calls::remove(std::uint64_t id)
{
    give_up(id);
    free_.push_back(id);
}

void served_calls::give_up(std::uint64_t id)
{
    call& ended = calls_[id];
    if (!ended.key.empty()) {
        by_key_.erase(std::exchange(ended.key, {}));
    }
    ended.reply.clear();
}

std::optional<std::uint64_t> served_calls::find(std::string_view key) const
{
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? std::optional{found->second} : std::nullopt;
}

} // namespace act::nats::detail

#include "nats/served_calls.hpp"

#include <utility>

namespace act::nats::detail {

std::uint64_t served_calls::add(std::string_view reply, std::size_t key_size, time_point arrived)
{
    if (free_.empty()) {
        free_.push_back(calls_.size());
        calls_.emplace_back();
    }
    const std::uint64_t id = free_.back();
    free_.pop_back();
    call& added = calls_[id];
    added.reply = reply;
    added.key = std::string_view{added.reply}.substr(0, key_size);
    added.arrived = arrived;
    fresh_.push_back(id);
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
    if (std::exchange(ended.is_indexed, false)) {
        by_key_.erase(ended.key);
    }
    ended.key = {};
    ended.reply.clear();
}

void served_calls::index()
{
    for (const std::uint64_t id : fresh_) {
        if (call& open = calls_[id]; !open.key.empty() && !open.is_indexed) {
            open.is_indexed = by_key_.emplace(open.key, id).second;
        }
    }
    fresh_.clear();
}

std::optional<std::uint64_t> served_calls::find(std::string_view key)
{
    index();
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? std::optional{found->second} : std::nullopt;
}

} // namespace act::nats::detail

#include <act/rpc/detail/cancellable_calls.hpp>

#include <algorithm>
#include <utility>

namespace act::rpc::detail {

void cancellable_calls::add(std::uint64_t id, token serving)
{
    if (entry_of(id) != nullptr) [[unlikely]] {
        return;
    }
    if (2 * size_ >= place_mask_) [[unlikely]] {
        grow();
    }
    entry& place = place_of(id);
    (place.token ? displaced_[id] : place) = {.id = id, .token = serving};
    ++size_;
}

void cancellable_calls::remove(std::uint64_t id, token ended) noexcept
{
    entry* const found = entry_of(id);
    if (found == nullptr || found->token != ended) {
        return;
    }
    if (constexpr std::size_t burst = 32'768; --size_ == 0 && ring_.size() > burst) [[unlikely]] {
        clear();
    } else if (found == &place_of(id)) [[likely]] {
        found->token = {};
    } else {
        displaced_.erase(id);
    }
}

void cancellable_calls::clear() noexcept
{
    ring_ = std::vector<entry>{};
    place_mask_ = 0;
    size_ = 0;
    displaced_.clear();
}

std::vector<token> cancellable_calls::tokens() const
{
    std::vector<token> all;
    for (const entry& place : ring_) {
        if (place.token) {
            all.push_back(place.token);
        }
    }
    for (const auto& [id, call] : displaced_) {
        all.push_back(call.token);
    }
    return all;
}

cancellable_calls::entry* cancellable_calls::entry_of(std::uint64_t id) noexcept
{
    if (size_ == 0) {
        return nullptr;
    }
    if (entry& place = place_of(id); place.token && place.id == id) [[likely]] {
        return &place;
    }
    const auto found = displaced_.empty() ? displaced_.end() : displaced_.find(id);
    return found != displaced_.end() ? &found->second : nullptr;
}

// Doubling the ring cannot make two entries collide.
void cancellable_calls::grow()
{
    const std::size_t places = std::max<std::size_t>(2 * ring_.size(), 4);
    const std::vector<entry> old = std::exchange(ring_, std::vector<entry>(places));
    place_mask_ = places - 1;
    for (const entry& moved : old) {
        if (moved.token) {
            place_of(moved.id) = moved;
        }
    }
}

} // namespace act::rpc::detail

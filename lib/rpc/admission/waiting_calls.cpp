#include "rpc/admission/waiting_calls.hpp"

#include <algorithm>

namespace act::rpc::detail {

std::size_t waiting_calls::size_of(const request& kept) noexcept
{
    return kept.method.size() + kept.params.bytes().size() + context_bytes(kept);
}

void waiting_calls::push(call added)
{
    const request& viewed = added.request.view();
    const std::size_t size = sizeof(entry) + size_of(viewed);
    const bool is_notification = viewed.is_notification();
    const clock::duration cost = added.target->load.turn_length();
    last_id_ = viewed.id.value_or(last_id_);
    (entries_ ? *entries_ : entries_.emplace()).push_back({last_id_, cost, std::move(added)});
    ++size_;
    notifications_ += is_notification ? 1 : 0;
    cost_ += cost;
    bytes_.add(size);
}

std::optional<waiting_calls::call> waiting_calls::withdraw(std::uint64_t id)
{
    if (empty()) {
        return std::nullopt;
    }
    // The distance from the first id rises even where the ids wrap.
    const std::uint64_t first = entries_->front().id;
    const auto found = std::ranges::lower_bound(
        *entries_, id - first, {}, [first](const entry& each) { return each.id - first; });
    if (found == entries_->end() || !found->waiting || found->waiting->request.view().id != id) {
        return std::nullopt;
    }
    return take(*found);
}

waiting_calls::call waiting_calls::take(entry& from)
{
    call taken = std::move(*from.waiting);
    from.waiting.reset();
    const request& viewed = taken.request.view();
    notifications_ -= viewed.is_notification() ? 1 : 0;
    cost_ -= from.cost;
    bytes_.remove(size_of(viewed));
    if (--size_ == 0) {
        clear();
        return taken;
    }
    while (!entries_->front().waiting) {
        entries_->pop_front();
        bytes_.remove(sizeof(entry));
    }
    return taken;
}

void waiting_calls::clear() noexcept
{
    entries_.reset();
    size_ = notifications_ = 0;
    cost_ = {};
    bytes_.resize(0);
}

} // namespace act::rpc::detail

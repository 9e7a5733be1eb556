#include <act/rpc/detail/topic_outlet.hpp>

#include <algorithm>
#include <bit>

namespace act::rpc::detail {
namespace {

/// As many messages as the loop hands to one subscriber at a time.
constexpr std::size_t intake_batch = 64;

std::size_t queued_size(const value& data) noexcept
{
    constexpr std::size_t list_node = 96;
    return data.bytes().size() + list_node;
}

} // namespace

topic_outlet::topic_outlet(initiator loop, const subscriber_options& wanted,
                           const export_options& allowed,
                           std::shared_ptr<act::detail::memory_charge> account)
    : loop_{std::move(loop)},
      intake_{wanted},
      max_queued_{wanted.queue_size},
      account_{std::move(account)}
{
    if (wanted.when_full != overflow::push_back || act::detail::check(wanted)) {
        return;
    }
    if (allowed.allow_push_back) {
        // The intake fills while it is paused, and its bytes cannot be counted.
        intake_.queue_size = std::min(wanted.queue_size, intake_batch);
    } else {
        // It chose its size expecting publishers to wait, so that may be too small for a burst.
        intake_.queue_size = std::max(wanted.queue_size, subscriber_options{}.queue_size);
        intake_.when_full = overflow::refuse_newest;
        max_queued_ = intake_.queue_size;
    }
}

topic_outlet::~topic_outlet()
{
    account_->remove(reserved_ + queued_bytes_);
}

std::shared_ptr<act::detail::memory_budget> topic_outlet::make_budget()
{
    return std::make_shared<act::detail::memory_budget>(std::size_t{256} << 20);
}

bool topic_outlet::reserve(std::size_t each_slot) noexcept
{
    constexpr std::size_t fixed_part = 2 << 10;
    const std::size_t bytes = fixed_part + (std::bit_ceil(intake_.queue_size) * each_slot);
    if (!account_->has_room(bytes)) {
        return false;
    }
    reserved_ = bytes;
    account_->add(bytes);
    return true;
}

// This queue's bytes count twice, so that it leaves some of the account to the peer's others.
bool topic_outlet::is_full() const noexcept
{
    return queue_.size() >= max_queued_ || !account_->has_room(queued_bytes_) ||
           account_->budget()->is_exceeded();
}

bool topic_outlet::make_room() noexcept
{
    while (intake_.when_full == overflow::overwrite_oldest && !queue_.empty() && is_full()) {
        pop();
    }
    const bool has_room = intake_.when_full == overflow::push_back || !is_full();
    offered_ += has_room ? 0U : 1U;
    return has_room;
}

void topic_outlet::push(token source, time_point published, value data)
{
    queue_.push_back({std::move(data), offered_++, published});
    const std::size_t size = queued_size(queue_.back().data);
    queued_bytes_ += size;
    account_->add(size);
    on_queued();
    if (intake_.when_full == overflow::push_back && !queue_.empty() && is_full()) {
        paused_ = source;
        loop_.pause(source);
    }
}

topic_outlet::entry topic_outlet::pop() noexcept
{
    entry oldest = std::move(queue_.front());
    queue_.pop_front();
    const std::size_t size = queued_size(oldest.data);
    queued_bytes_ -= size;
    account_->remove(size);
    return oldest;
}

std::optional<message<value>> topic_outlet::take()
{
    const timeout life = intake_.time_to_live;
    while (!queue_.empty()) {
        entry oldest = pop();
        if (paused_ && (queue_.empty() || !is_full())) {
            loop_.resume(std::exchange(paused_, {}));
        }
        if (!life.is_finite() || loop_.now() < life.after(oldest.published)) {
            const std::uint64_t missed =
                oldest.number - std::exchange(next_number_, oldest.number + 1);
            return message<value>{std::move(oldest.data), missed, oldest.published};
        }
    }
    return std::nullopt;
}

void topic_outlet::clear() noexcept
{
    queue_.clear();
    account_->remove(std::exchange(queued_bytes_, 0));
}

} // namespace act::rpc::detail

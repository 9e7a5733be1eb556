#include <act/channel/detail/call_table.hpp>

#include <algorithm>
#include <chrono>
#include <limits>
#include <span>
#include <stdexcept>

namespace act::detail {
namespace {

/// More than 65,536 calls at once take so many entries, and with their operations tens of MB.
constexpr std::size_t large_call_table = std::size_t{1} << 18;

/// A program that makes burst after burst pays for growing again only this often.
constexpr std::chrono::seconds time_between_releases{10};

std::uint64_t mask_of(int bits)
{
    if (bits < 2 || bits > 64) {
        throw std::invalid_argument{"an id has 2 to 64 bits"};
    }
    return std::numeric_limits<std::uint64_t>::max() >> (64 - bits);
}

} // namespace

call_table::call_table(const issuer& loop, id_policy ids, std::size_t limit)
    : loop_{loop},
      from_{ids.from},
      id_mask_{mask_of(ids.bits)},
      limit_{std::min<std::uint64_t>(limit, id_mask_)},
      entries_(4),
      index_mask_{entries_.size() - 1},
      reuse_distance_{from_ == id_policy::source::counter ? (id_mask_ / 2) + 1 : 0}
{
}

call_table::entry& call_table::add(use state, std::uint64_t token_bits)
{
    // It stays half empty, so that a free entry is near, until it has an entry for every id.
    if (2 * size_ >= entries_.size() && index_mask_ < id_mask_) [[unlikely]] {
        grow();
    }
    for (;;) {
        const std::uint64_t serial =
            from_ == id_policy::source::random ? random_number() : next_serial_++;
        const std::uint64_t id = serial & id_mask_;
        entry& place = at(serial);
        if ((!recently_freed_.empty() && recently_freed_.erase(id) != 0) || id == 0 ||
            place.in_use()) {
            continue;
        }
        place.serial = serial;
        place.id = token_bits != 0 ? token_bits : id;
        place.state = state;
        ++size_;
        if (carries_tokens()) [[unlikely]] {
            // A forwarded ticket can be here twice; the second time it gets a counted id.
            if (!serial_of_token_.emplace(place.id, serial).second) {
                place.id = id;
                serial_of_token_.emplace(id, serial);
            }
        }
        return place;
    }
}

void call_table::before_removal(std::uint64_t id) noexcept
{
    if (carries_tokens()) {
        serial_of_token_.erase(id);
    }
    if (size_ == 1) {
        plan_release();
    }
}

call_table::releaser::releaser(call_table& of)
    : step{of.loop_, [&of] { of.release_spare_memory(); }}
{
}

// It uses no timer, which would keep the loop running.
void call_table::plan_release() noexcept
{
    if (entries_.size() >= large_call_table && loop_.now() >= releaser_->not_before) {
        releaser_->pending = std::numeric_limits<std::uint64_t>::max();
        releaser_->step.at_end_of_turn();
    }
}

void call_table::release_spare_memory()
{
    if (size_ != 0) {
        return;
    }
    // The handlers of the last calls may take some more turns.
    const std::uint64_t pending = loop_.stats().pending;
    if (pending < std::exchange(releaser_->pending, pending)) {
        releaser_->step.at_end_of_turn();
        return;
    }
    releaser_->not_before = loop_.now() + time_between_releases;
    reset();
    loop_.release_spare_memory();
}

std::vector<call_table::entry> call_table::reset()
{
    std::vector<entry> old = std::exchange(entries_, std::vector<entry>(4));
    index_mask_ = entries_.size() - 1;
    size_ = 0;
    oldest_serial_ = next_serial_;
    serial_of_token_ = decltype(serial_of_token_){};
    removes_slowly_ = carries_tokens();
    return old;
}

void call_table::delay_reuse(std::uint64_t id) noexcept
{
    recently_freed_.insert(id);
}

// Doubling the table cannot make two entries collide.
void call_table::grow()
{
    if (2 * entries_.size() >= large_call_table) {
        if (!releaser_) {
            releaser_ = std::make_unique<releaser>(*this);
        }
        removes_slowly_ = true;
    }
    std::vector<entry> old = std::exchange(entries_, std::vector<entry>(2 * entries_.size()));
    index_mask_ = entries_.size() - 1;
    for (entry& moved : old) {
        if (moved.state != use::none) {
            at(moved.serial) = std::move(moved);
        }
    }
}

call_table::entry* call_table::oldest() noexcept
{
    if (size_ == 0 || from_ == id_policy::source::random) {
        return nullptr;
    }
    for (std::size_t steps = 0; steps < entries_.size(); ++steps, ++oldest_serial_) {
        if (entry& found = at(oldest_serial_); found.in_use() && found.serial == oldest_serial_) {
            return &found;
        }
    }
    // Replies by id have run far ahead since this was last asked.
    entry& found = *std::ranges::min_element(entries_, {}, [this](const entry& candidate) {
        return candidate.in_use() ? candidate.serial : next_serial_;
    });
    oldest_serial_ = found.serial;
    return &found;
}

void call_table::remove_unawaited() noexcept
{
    for (entry& each : entries_) {
        if (each.in_use() && each.state != use::awaited) {
            remove(each);
        }
    }
}

std::vector<call_table::entry> call_table::remove_before(std::uint64_t position)
{
    std::vector<entry> removed;
    for (entry& each : entries_) {
        if (each.caller && each.position < position) {
            remove(each);
            removed.push_back(std::move(each));
        }
    }
    std::ranges::sort(removed, {}, &entry::position);
    return removed;
}

std::vector<call_table::entry> call_table::clear()
{
    plan_release();
    std::vector<entry> old = reset();
    recently_freed_.clear();

    std::erase_if(old, [](const entry& candidate) { return !candidate.caller; });
    std::ranges::sort(old, {}, &entry::position);
    return old;
}

std::uint64_t call_table::serial_of(std::uint64_t id) const noexcept
{
    const auto found = serial_of_token_.find(id);
    return found != serial_of_token_.end() ? found->second : 0;
}

std::uint64_t call_table::random_number()
{
    if (random_numbers_.empty()) {
        std::vector<std::uint64_t> fresh(128);
        loop_.fill_random(std::as_writable_bytes(std::span{fresh}));
        random_numbers_ = std::move(fresh);
    }
    const std::uint64_t number = random_numbers_.back();
    random_numbers_.pop_back();
    return number;
}

} // namespace act::detail

#pragma once

#include <act/channel/codec.hpp>
#include <act/core/alarm.hpp>
#include <act/core/issuer.hpp>

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace act::detail {

/// Decodes a reply for a ticket whose type only it knows. `context` was given with the call.
using reply_reader = void (*)(multiplexer&, std::string_view frame, any_ticket& caller,
                              const void* context);

/// The requests of one connection that have had no reply, by id.
///
/// A request's index is its serial number modulo the table's size. A number whose index is taken is
/// skipped, so there are no collisions, and no id is issued while its reply could still come.
class call_table {
public:
    enum class use : std::uint8_t {
        none,
        awaited,
        abandoned,
        /// The codec's own request, with no ticket.
        asked,
    };

    struct entry {
        std::uint64_t serial = 0;
        std::uint64_t id = 0;
        any_ticket caller;
        reply_reader read = nullptr;
        const void* context = nullptr;
        /// Where the request lies in the outbox.
        std::uint64_t position = 0;
        std::uint32_t size = 0;
        use state = use::none;

        [[nodiscard]] bool in_use() const noexcept { return state >= use::awaited; }
    };

    call_table(const issuer& loop, id_policy ids, std::size_t limit);
    call_table(const call_table&) = delete;
    call_table& operator=(const call_table&) = delete;

    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] std::size_t capacity() const noexcept { return entries_.size(); }
    [[nodiscard]] std::size_t limit() const noexcept { return limit_; }
    [[nodiscard]] bool is_full() const noexcept { return size_ >= limit_; }
    [[nodiscard]] bool carries_tokens() const noexcept { return from_ == id_policy::source::token; }

    /// The table must not be full. Other entries may move. `token_bits` are the id if not zero.
    [[nodiscard]] entry& add(use state, std::uint64_t token_bits);

    /// The usual case of `add`, inline: a counted id whose entry is free. Null leaves it to `add`.
    [[nodiscard, gnu::always_inline]] entry* add_next(use state) noexcept
    {
        const std::uint64_t id = next_serial_ & id_mask_;
        entry& place = at(next_serial_);
        if (from_ != id_policy::source::counter || 2 * size_ >= entries_.size() ||
            !recently_freed_.empty() || id == 0 || place.in_use()) [[unlikely]] {
            return nullptr;
        }
        place.serial = next_serial_++;
        place.id = id;
        place.state = state;
        ++size_;
        return &place;
    }

    void remove(entry& gone) noexcept
    {
        if (removes_slowly_) [[unlikely]] {
            before_removal(gone.id);
        }
        if (((gone.id - next_serial_) & id_mask_) < reuse_distance_) [[unlikely]] {
            delay_reuse(gone.id);
        }
        gone.state = use::none;
        --size_;
    }

    [[nodiscard]] entry* find(std::uint64_t id) noexcept
    {
        entry& found = at(carries_tokens() ? serial_of(id) : id);
        return found.in_use() && found.id == id ? &found : nullptr;
    }

    [[nodiscard]] entry& at(std::uint64_t serial) noexcept
    {
        return entries_[serial & index_mask_];
    }

    /// Replies mostly come in order, so the entries after `answered` are needed next.
    [[gnu::always_inline]] void prefetch_after(const entry& answered) noexcept
    {
        __builtin_prefetch(&at(answered.serial + 12));
        at(answered.serial + 2).caller.prefetch(at(answered.serial + 5).caller);
    }

    [[nodiscard]] entry* oldest() noexcept;

    /// Removes the entries that no caller waits for.
    void remove_unawaited() noexcept;

    /// Removes the calls that lie before `position` in the outbox, and returns them, oldest first.
    [[nodiscard]] std::vector<entry> remove_before(std::uint64_t position);

    /// Empties the table, and returns the entries that have a caller, oldest first.
    [[nodiscard]] std::vector<entry> clear();

protected:
    [[nodiscard]] const issuer& loop() const noexcept { return loop_; }

private:
    [[nodiscard]] std::uint64_t serial_of(std::uint64_t id) const noexcept;
    [[nodiscard]] std::uint64_t random_number();
    void before_removal(std::uint64_t id) noexcept;
    void delay_reuse(std::uint64_t id) noexcept;
    void grow();
    /// Makes the table as small as a new one, and returns the entries that it had.
    std::vector<entry> reset();
    void plan_release() noexcept;
    void release_spare_memory();

    /// Gives back what a burst of calls took. Only a table that has been large has one.
    struct releaser {
        explicit releaser(call_table& of);

        alarm step;
        /// The loop's pending operations at the step before.
        std::uint64_t pending = 0;
        time_point not_before = time_point::min();
    };

    issuer loop_;
    id_policy::source from_;
    /// It carries tokens or is large, so that `remove` makes one test for both.
    bool removes_slowly_ = carries_tokens();
    std::uint64_t id_mask_;
    std::size_t limit_;
    std::vector<entry> entries_;
    std::uint64_t index_mask_;
    std::size_t size_ = 0;
    std::uint64_t next_serial_ = 1;
    std::uint64_t oldest_serial_ = 1;
    std::unordered_map<std::uint64_t, std::uint64_t> serial_of_token_;
    std::vector<std::uint64_t> random_numbers_;
    /// A reply may come twice, so an id that is freed just ahead of the counter is skipped once.
    std::unordered_set<std::uint64_t> recently_freed_;
    std::uint64_t reuse_distance_;
    std::unique_ptr<releaser> releaser_;
};

} // namespace act::detail

#pragma once

#include <act/core/detail/dispatcher.hpp>

#include <cstddef>
#include <memory>
#include <vector>

namespace act::detail {

/// Frees what a closed dispatcher still holds, without calling a handler or a cancel hook. It keeps
/// the dispatcher alive until the last ticket is back.
class reclaimer {
public:
    explicit reclaimer(dispatcher& loop) noexcept : loop_{loop} {}

    /// The first step: lets go of the callers' own records, which they may then destroy.
    void release_pointer_records() noexcept;

    /// The second step, once no handler is running. It may destroy the dispatcher.
    void destroy_handlers() noexcept;

    /// Any thread. `answered` is null for a caller's record. It may destroy the dispatcher.
    void take_ticket(record* answered, inbox::lock held) noexcept;

private:
    void detach(record& dead) noexcept;
    void reclaim_returned(inbox::lock held) noexcept;

    dispatcher& loop_;
    std::shared_ptr<dispatcher> keep_alive_;
    std::size_t tickets_out_ = 0;
    std::vector<item_queue*> item_queues_;

    // Under the inbox's lock.
    task* returned_slots_ = nullptr;
    std::size_t returned_tickets_ = 0;
    /// One thread at a time reclaims, and the loop's is the first.
    bool is_reclaiming_ = true;
};

} // namespace act::detail

#include <act/core/detail/inbox.hpp>

#include <utility>

namespace act::detail {

void inbox::push(const lock& /*held*/, task& letter) noexcept
{
    if (try_join_batch(letter)) {
        return;
    }
    // Only the lock's holder adds to an empty inbox, so it is still empty.
    letter.next_in_stack = nullptr;
    top_.store(&letter, std::memory_order_release);
    driver_.wake();
}

task* inbox::take() noexcept
{
    task* oldest = nullptr;
    task* newest = top_.exchange(nullptr, std::memory_order_acquire);
    while (newest != nullptr) {
        task* const older = std::exchange(newest->next_in_stack, oldest);
        oldest = std::exchange(newest, older);
    }
    return oldest;
}

task* inbox::close() noexcept
{
    const lock held = acquire();
    closed_ = true;
    return take();
}

} // namespace act::detail

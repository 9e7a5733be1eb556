#include <act/core/detail/inbox.hpp>

namespace act::detail {

void inbox::push(const lock& /*held*/, task& message) noexcept
{
    if (try_join_batch(message)) {
        return;
    }
    // Only the lock's holder adds to an empty inbox, so it is still empty.
    message.next_in_stack = nullptr;
    top_.store(&message, std::memory_order_release);
    driver_.wake();
}

task* inbox::close() noexcept
{
    const lock held = acquire();
    closed_ = true;
    return take();
}

} // namespace act::detail

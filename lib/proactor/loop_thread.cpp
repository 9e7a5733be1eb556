#include <act/proactor/detail/loop_thread.hpp>

#include "proactor/asio_internals.hpp"

#include <asio/io_context.hpp>
#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>

#include <typeinfo>

namespace act::detail {
namespace {

/// Older Asio's `target` does not check the type.
template <class Executor>
const Executor* target_of(const asio::any_io_executor& executor) noexcept
{
    return executor.target_type() == typeid(Executor) ? executor.target<Executor>() : nullptr;
}

template <class Executor>
bool runs_context_as(const asio::any_io_executor& executor) noexcept
{
    if (const auto* const strand = target_of<asio::strand<Executor>>(executor)) {
        return strand->get_inner_executor().running_in_this_thread();
    }
    const auto* const plain = target_of<Executor>(executor);
    return plain != nullptr && plain->running_in_this_thread();
}

bool runs_context_of(const asio::any_io_executor& executor) noexcept
{
    if (const auto* const strand = target_of<asio::strand<asio::any_io_executor>>(executor)) {
        return runs_context_of(strand->get_inner_executor());
    }
    return runs_context_as<asio::io_context::executor_type>(executor) ||
           runs_context_as<asio::thread_pool::executor_type>(executor);
}

} // namespace

template <class Executor>
bool loop_thread::recognise() noexcept
{
    if (target_of<Executor>(executor_) == nullptr) {
        return false;
    }
    runs_executor_ = [](const asio::any_io_executor& executor) noexcept {
        return executor.target<Executor>()->running_in_this_thread();
    };
    return true;
}

loop_thread::loop_thread(const asio::any_io_executor& executor) : executor_{executor}
{
    using io_executor = asio::io_context::executor_type;
    using pool_executor = asio::thread_pool::executor_type;
    if (!recognise<io_executor>() && !recognise<pool_executor>()) {
        is_strand_ = recognise<asio::strand<io_executor>>() ||
                     recognise<asio::strand<pool_executor>>() ||
                     recognise<asio::strand<asio::any_io_executor>>();
    }
}

bool loop_thread::runs_context() const noexcept
{
    return runs_context_of(executor_);
}

bool loop_thread::try_enter(dispatcher& loop, claim& held) noexcept
{
    if (runs_executor_ == nullptr) {
        return true;
    }
    const context_run* const run = runs_executor_(executor_) ? current_run() : nullptr;
    if (run != nullptr && run == run_address_.load(std::memory_order_relaxed)) [[likely]] {
        return true;
    }
    held = claim{mutex_};
    const bool runs_elsewhere = !run_.expired() && run_thread_ != this_thread();
    if (runs_executor_(executor_)) {
        if (runs_elsewhere && !is_strand_) {
            fatal("two threads at once are running a proactor's io_context; "
                  "write act::proactor loop{asio::make_strand(io)}, or give each thread its own");
        }
        run_ = run != nullptr ? run->weak_from_this() : std::weak_ptr<const context_run>{};
        run_address_.store(run, std::memory_order_relaxed);
        run_thread_ = this_thread();
        held.unlock();
    } else if (runs_elsewhere || runs_context()) {
        held.unlock();
        return false;
    }
    // The threads of a strand come and go.
    loop.trust(is_strand_ ? nullptr : this_thread());
    return true;
}

} // namespace act::detail

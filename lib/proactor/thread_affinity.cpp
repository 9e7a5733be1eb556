#include <act/proactor/detail/thread_affinity.hpp>

#include "proactor/asio_internals.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(io_context.hpp)
#include ACT_ASIO_HEADER(strand.hpp)
#include ACT_ASIO_HEADER(thread_pool.hpp)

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
bool thread_affinity::recognise() noexcept
{
    if (target_of<Executor>(executor_) == nullptr) {
        return false;
    }
    runs_executor_ = [](const asio::any_io_executor& executor) noexcept {
        return executor.target<Executor>()->running_in_this_thread();
    };
    return true;
}

thread_affinity::thread_affinity(const asio::any_io_executor& executor) : executor_{executor}
{
    using io_executor = asio::io_context::executor_type;
    using pool_executor = asio::thread_pool::executor_type;
    if (!recognise<io_executor>() && !recognise<pool_executor>()) {
        is_strand_ = recognise<asio::strand<io_executor>>() ||
                     recognise<asio::strand<pool_executor>>() ||
                     recognise<asio::strand<asio::any_io_executor>>();
    }
}

bool thread_affinity::runs_context() const noexcept
{
    return runs_context_of(executor_);
}

bool thread_affinity::is_being_set_up_here() const noexcept
{
    return run_thread_ == nullptr && maker_ == this_thread();
}

bool thread_affinity::runs_elsewhere() const noexcept
{
    return !run_.expired() && run_thread_ != this_thread();
}

bool thread_affinity::context_has_idle_thread() const noexcept
{
    return has_idle_thread(asio::query(executor_, asio::execution::context));
}

bool thread_affinity::enter(dispatcher& loop) noexcept
{
    if (runs_executor_ == nullptr) {
        return true;
    }
    if (!runs_executor_(executor_)) {
        return false;
    }
    const context_run* const run = current_run();
    if (run != nullptr && run == run_address_.load(std::memory_order_relaxed)) [[likely]] {
        return true;
    }
    const claim held{mutex_};
    if (runs_elsewhere() && !is_strand_) {
        fatal("two threads at once are running a proactor's io_context; "
              "write act::proactor loop{asio::make_strand(io)}, or give each thread its own");
    }
    run_ = run != nullptr ? run->weak_from_this() : std::weak_ptr<const context_run>{};
    run_address_.store(run, std::memory_order_relaxed);
    run_thread_ = this_thread();
    loop.trust(is_strand_ ? nullptr : this_thread()); // The threads of a strand come and go.
    return true;
}

bool thread_affinity::may_use(dispatcher& loop) noexcept
{
    if (enter(loop)) {
        return true;
    }
    const claim held{mutex_};
    // A strand's loop is often made while its context runs, as a connection is accepted.
    if (is_being_set_up_here() && (is_strand_ || !context_has_idle_thread())) {
        loop.trust(this_thread());
        return true;
    }
    return !runs_elsewhere() && !runs_context() && !context_has_idle_thread();
}

// Under `run_for` a thread leaves Asio between handlers, so it cannot be known to have finished.
bool thread_affinity::may_start_here(dispatcher& loop, claim& held) noexcept
{
    if (enter(loop)) {
        return true;
    }
    held = claim{mutex_};
    if ((is_being_set_up_here() || (!is_strand_ && run_thread_ == this_thread())) &&
        !runs_context() && !context_has_idle_thread()) {
        // A thread may enter `run` from now on, and the start's own check must not stop for that.
        loop.trust(this_thread());
        return true;
    }
    held.unlock();
    return false;
}

} // namespace act::detail

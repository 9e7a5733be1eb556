#include "proactor/waiting.hpp"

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

/// Being outside a strand is not enough, since this may be the only thread that runs it.
template <class Executor>
bool runs_here_as(const asio::any_io_executor& executor) noexcept
{
    if (const auto* const strand = target_of<asio::strand<Executor>>(executor)) {
        return strand->get_inner_executor().running_in_this_thread();
    }
    const auto* const plain = target_of<Executor>(executor);
    return plain != nullptr && plain->running_in_this_thread();
}

bool runs_here(const asio::any_io_executor& executor) noexcept
{
    if (const auto* const strand = target_of<asio::strand<asio::any_io_executor>>(executor)) {
        return runs_here(strand->get_inner_executor());
    }
    return runs_here_as<asio::io_context::executor_type>(executor) ||
           runs_here_as<asio::thread_pool::executor_type>(executor);
}

} // namespace

act::error check_may_block(const initiator& loop) noexcept
{
    if (loop.state()->turn_is_on_this_thread() || runs_here(loop.get_executor())) {
        return std::make_error_code(std::errc::resource_deadlock_would_occur);
    }
    return {};
}

} // namespace act::detail

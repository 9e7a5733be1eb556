#include <act/core/detail/exemption.hpp>
#include <act/proactor/detail/scope_executor.hpp>
#include <act/rpc/detail/coroutine_pool.hpp>

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(bind_cancellation_slot.hpp)
#include ACT_ASIO_HEADER(co_spawn.hpp)
#include ACT_ASIO_HEADER(dispatch.hpp)
#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(this_coro.hpp)
#include ACT_ASIO_HEADER(use_awaitable.hpp)

#include <exception>

namespace act::rpc::detail {

/// A job whose handler is dropped never resumes. Asio then destroys its frames, on the loop.
class coroutine_pool::busy_worker {
public:
    explicit busy_worker(coroutine_pool& among) noexcept : all_{among} { ++all_.busy_; }
    busy_worker(const busy_worker&) = delete;
    busy_worker& operator=(const busy_worker&) = delete;

    ~busy_worker()
    {
        if (--all_.busy_ == 0 && !all_.all_idle_.is_set()) {
            all_.all_idle_.at_end_of_turn();
        }
    }

private:
    coroutine_pool& all_;
};

coroutine_pool::coroutine_pool(const initiator& loop,
                               const std::shared_ptr<const bool>& owner_destroyed)
    : loop_{loop},
      owner_destroyed_{owner_destroyed},
      all_idle_{loop,
                [this] {
                    if (busy_ == 0) {
                        stop_idle();
                    }
                }},
      loop_closing_{loop, [this] { stop_idle(); }}
{
}

coroutine_pool::worker::worker(const initiator& loop) : scope{act::detail::asio_scope::make(loop)}
{
    scope->exempt_steps();
}

void coroutine_pool::worker::take(any_ticket&& next)
{
    next.hold();
    act::detail::asio_scope::begin(scope, std::move(next));
    scope->adopt_awaited();
}

void coroutine_pool::worker::fail(const std::exception_ptr& thrown) const
{
    const act::error error = act::detail::error_of_coroutine(thrown, scope->work());
    std::move(scope->work()).fail(error);
}

// What a call left running on its executor would become a child of the next, so a worker whose
// executor is held elsewhere is ended.
bool coroutine_pool::has_idle()
{
    while (!idle_.empty() && act::detail::asio_scope::count_references(idle_.back()->scope) !=
                                 idle_.back()->own_references) {
        resume_last_idle();
    }
    return !idle_.empty();
}

std::shared_ptr<coroutine_pool::worker> coroutine_pool::spawn()
{
    auto added = std::make_shared<worker>(loop_);
    worker& own = *added;
    own.scope->stop_with(owner_destroyed_.lock());
    asio::co_spawn(act::detail::coroutine_executor{own.scope}, run(shared_from_this(), own),
                   asio::bind_cancellation_slot(
                       own.scope->slot(), [kept = added](const std::exception_ptr& thrown) {
                           if (thrown) { // It was cancelled before it began.
                               kept->fail(thrown);
                           }
                       }));
    if (own.resume) {
        own.own_references = act::detail::asio_scope::count_references(own.scope);
    }
    if (!all_idle_.is_set()) { // In case its job cannot be made.
        all_idle_.at_end_of_turn();
    }
    return added;
}

asio::awaitable<void> coroutine_pool::run(std::shared_ptr<coroutine_pool> all, worker& own)
{
    constexpr std::size_t most_idle = 1024;
    if (!own.job.valid()) {
        co_await all->wait_idle(own);
    }
    while (own.job.valid()) {
        {
            const busy_worker counted{*all};
            try {
                co_await std::move(own.job);
            } catch (...) {
                own.fail(std::current_exception());
            }
            if (!all->loop_.in_turn()) { // The job may have ended on another executor.
                co_await asio::this_coro::throw_if_cancelled(false);
                co_await asio::dispatch(asio::use_awaitable);
                all->send_large_result();
            }
        }
        if (all->loop_.is_closed() || all->idle_.size() >= most_idle) {
            break;
        }
        co_await asio::this_coro::reset_cancellation_state();
        co_await asio::this_coro::throw_if_cancelled(true);
        co_await all->wait_idle(own);
    }
}

// The loop's next turn may come only after thousands of other coroutines have made theirs.
void coroutine_pool::send_large_result()
{
    if (!has_large_result_.exchange(false, std::memory_order_relaxed) || loop_.is_closed()) {
        return;
    }
    try {
        loop_.run_in_turn([] {});
    } catch (...) { // Another operation's handler threw, and that must leave through `io.run()`.
        asio::post(loop_.get_executor(),
                   [thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    }
}

asio::awaitable<void> coroutine_pool::wait_idle(worker& own)
{
    if (!loop_closing_.is_set()) {
        loop_closing_.at_close();
    }
    return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(
        [this, &own](auto resume) {
            own.resume = std::move(resume);
            idle_.push_back(&own);
        },
        asio::use_awaitable);
}

void coroutine_pool::resume_last_idle()
{
    const act::detail::exemption for_step = idle_.back()->scope->enter_step();
    const auto resume = std::move(idle_.back()->resume);
    idle_.pop_back();
    resume();
}

// A worker that is resumed with no job ends.
void coroutine_pool::stop_idle()
{
    const auto keep = shared_from_this();
    while (!idle_.empty()) {
        resume_last_idle();
    }
}

} // namespace act::rpc::detail

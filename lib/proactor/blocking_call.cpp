#include <act/proactor/detail/blocking_call.hpp>

#include "proactor/waiting.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {

act::error blocking_call::run(const initiator& loop, starter start, options chosen)
{
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `loop` may die in the wait.
    const std::shared_ptr<dispatcher> state = loop.state();
    // Shared, since the posted function outlives a call that times out before it starts.
    const auto call = std::make_shared<blocking_call>();
    call->deadline_ = chosen.timeout.after(clock::now());
    {
        const shutdown_signal::lock held = state->shutdown_signal().acquire();
        if (state->shutdown_signal().is_set(held)) {
            return errc::shut_down;
        }
        if (const act::error deadlock = check_may_block(loop)) {
            return deadlock;
        }
        asio::post(loop.get_executor(), [call, loop, start = std::move(start), chosen] {
            call->start_on(loop, start, chosen);
        });
        state->shutdown_signal().add(held, *call);
    }
    call->wait();
    state->shutdown_signal().remove(*call);

    if (call->exception_) {
        std::rethrow_exception(std::exchange(call->exception_, nullptr));
    }
    if (call->start_error_) {
        return call->start_error_;
    }
    return state->is_closed() ? errc::shut_down : errc::abandoned;
}

void blocking_call::start_on(const initiator& loop, const starter& start, options chosen)
{
    {
        const std::scoped_lock held{mutex_};
        if (stage_ != stage::posted) {
            return;
        }
        stage_ = stage::started;
        claims_ = 1;
    }
    if (chosen.timeout.is_finite()) {
        chosen.timeout = deadline_ - clock::now();
    }
    loop.run_in_turn([&] {
        try {
            start(loop, *this, chosen);
        } catch (...) {
            exception_ = std::current_exception();
        }
        release();
    });
}

void blocking_call::wait()
{
    const auto is_finished = [this] { return stage_ == stage::finished; };
    std::unique_lock held{mutex_};
    if (!wait_until(finished_, held, deadline_, is_finished)) {
        cancel_if_not_started(held, errc::timed_out);
        finished_.wait(held, is_finished); // Once started, the operation has the deadline itself.
    }
}

void blocking_call::claim() noexcept
{
    const std::scoped_lock held{mutex_};
    ++claims_;
}

void blocking_call::release() noexcept
{
    // Notifies under the lock, since the caller may destroy this as soon as it can go on.
    const std::scoped_lock held{mutex_};
    if (--claims_ == 0) {
        stage_ = stage::finished;
        finished_.notify_one();
    }
}

void blocking_call::loop_ending() noexcept
{
    cancel_if_not_started(std::unique_lock{mutex_}, errc::shut_down);
}

void blocking_call::cancel_if_not_started(const std::unique_lock<std::mutex>& /*held*/,
                                          errc reason) noexcept
{
    if (stage_ == stage::posted) {
        stage_ = stage::finished;
        start_error_ = reason;
        finished_.notify_one();
    }
}

} // namespace act::detail

#include <act/core/detail/turn.hpp>

#include "core/cancellation.hpp"
#include "core/reclaimer.hpp"

namespace act::detail {
namespace {

/// The most handlers, or expiries, in one turn.
constexpr int turn_limit = 1024;

/// What handlers make ready runs in the same turn only until this many have run. That spreads the
/// cost of a turn, and still lets sockets in often when one handler keeps restarting itself.
constexpr int follow_up_limit = 64;

} // namespace

turn::turn(dispatcher& loop) noexcept : loop_{loop}, outer_{loop.enter_turn()}
{
    outer_scopes_.take_from(loop.scopes_);
    loop.collect();
}

turn::~turn()
{
    if (loop_.cancellation().has_unnotified()) {
        loop_.cancellation().notify();
    }
    loop_.deadlines().stamp_at_end_of_turn();
    loop_.scopes_.clear();
    if (!outer_scopes_.empty()) [[unlikely]] {
        loop_.scopes_.take_from(outer_scopes_);
        loop_.update_fast_path_limit();
    }
    current_scheduler = outer_ != nullptr && !outer_->is_closed() ? outer_ : nullptr;
    const bool closed = loop_.is_closed();
    if (loop_.has_ready_work()) {
        loop_.request_turn();
    }
    loop_.turn_thread_.store(nullptr, std::memory_order_release);
    if (closed) {
        loop_.reclaimer_->destroy_handlers();
    }
}

inline void turn::clean_up() noexcept
{
    loop_.scopes_.clear(); // Any that is left is in a suspended coroutine.
    loop_.cancellation().notify();
    loop_.needs_clean_up_ = false;
    if (!loop_.urgent_.empty()) {
        loop_.urgent_.append(loop_.running_);
        loop_.running_.append(loop_.urgent_);
    }
}

void turn::dispatch()
{
    dispatcher& loop = loop_;
    const auto run_first = [&](task_list& tasks) {
        task& next = tasks.pop_front();
        next.ops->run(loop, next);
        if (loop.needs_clean_up_) [[unlikely]] {
            clean_up();
        }
    };
    if (loop.needs_clean_up_) [[unlikely]] {
        clean_up();
    }
    expire_due();
    int ran = 0;
    do {
        loop.running_.append(loop.ready_);
        for (; ran < turn_limit && !loop.running_.empty(); ++ran) {
            run_first(loop.running_);
        }
    } while (ran < follow_up_limit && !loop.ready_.empty());

    // Those that defer themselves again wait for the next turn.
    loop.running_at_end_.append(loop.end_of_turn_);
    while (!loop.running_at_end_.empty()) {
        run_first(loop.running_at_end_);
    }
}

void turn::expire_due() noexcept
{
    task_list& due = loop_.deadlines().due();
    for (int count = 0; count < turn_limit && !due.empty(); ++count) {
        task& next = due.pop_front();
        if (next.ops->kind == task_kind::record) {
            loop_.cancellation().stop(static_cast<record&>(next), errc::timed_out);
            loop_.cancellation().notify();
        } else {
            loop_.push_ready(next);
        }
    }
}

} // namespace act::detail

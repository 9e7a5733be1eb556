// The combinators as Asio's users write them for act's guarantees: the deadline cancels the
// children, and the whole ends only after all of them. That takes a parallel group or a coroutine.

#include "compose/contenders.hpp"
#include "harness/check.hpp"

#include <asio/awaitable.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <asio/experimental/parallel_group.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include <deque>
#include <exception>
#include <system_error>
#include <utility>
#include <vector>

namespace bench::compose {
namespace {

/// Has one operation going at a time.
class cancellable_lane {
public:
    cancellable_lane(asio::io_context& io, numbered_operations& operations, shape form,
                     std::size_t size)
        : io_{&io}, operations_{&operations}, form_{form}, size_{size}, deadline_{io}
    {
        while ((form == shape::first || form == shape::hedge) && timers_.size() + 1 < size) {
            timers_.emplace_back(io);
        }
    }

    void start()
    {
        number_ = operations_->start();
        deadline_.expires_after(deadline);
        deadline_.async_wait([this](std::error_code cancelled) {
            if (!cancelled) {
                stop_.emit(asio::cancellation_type::terminal);
            }
        });
        if (form_ == shape::retry) {
            retry();
        } else if (form_ == shape::all) {
            gather();
        } else if (size_ == 2) {
            race(std::make_index_sequence<1>{});
        } else {
            race(std::make_index_sequence<7>{});
        }
    }

private:
    auto posted()
    {
        return [this](auto token) { return asio::post(*io_, std::move(token)); };
    }

    auto slow(std::size_t index)
    {
        timers_[index].expires_after(long_wait);
        return
            [timer = &timers_[index]](auto token) { return timer->async_wait(std::move(token)); };
    }

    void gather()
    {
        asio::experimental::make_parallel_group(posted(), posted())
            .async_wait(asio::experimental::wait_for_all(),
                        asio::bind_cancellation_slot(stop_.slot(),
                                                     [this](auto /*order*/) { finish(number_); }));
    }

    template <std::size_t... Loser>
    void race(std::index_sequence<Loser...> /*losers*/)
    {
        asio::experimental::make_parallel_group(posted(), slow(Loser)...)
            .async_wait(
                asio::experimental::wait_for_one(),
                asio::bind_cancellation_slot(stop_.slot(), [this](auto order, auto... /*errors*/) {
                    finish(number_ + order[0]);
                }));
    }

    void retry()
    {
        asio::co_spawn(
            *io_, attempts(),
            asio::bind_cancellation_slot(
                stop_.slot(), [this](const std::exception_ptr& failure, std::uint64_t result) {
                    check(!failure, "timed out");
                    finish(result);
                }));
    }

    asio::awaitable<std::uint64_t> attempts()
    {
        for (std::size_t count = 0; count < size_; ++count) {
            co_await asio::post(*io_, asio::use_awaitable);
        }
        co_return number_;
    }

    void finish(std::uint64_t result)
    {
        deadline_.cancel();
        if (operations_->finish(number_, result)) {
            start();
        }
    }

    asio::io_context* io_;
    numbered_operations* operations_;
    shape form_;
    std::size_t size_;
    asio::steady_timer deadline_;
    asio::cancellation_signal stop_;
    std::vector<asio::steady_timer> timers_;
    std::uint64_t number_ = 0;
};

} // namespace

bool has_cancellable(shape form, std::size_t size)
{
    const bool races = form == shape::first || form == shape::hedge;
    return form == shape::retry || (form == shape::all && size == 2) ||
           (races && (size == 2 || size == 8));
}

void cancellably(trial& run, shape form, std::size_t size)
{
    asio::io_context io{1};
    numbered_operations operations{run};
    std::deque<cancellable_lane> lanes; // A signal cannot move.
    while (lanes.size() < in_flight) {
        lanes.emplace_back(io, operations, form, size).start();
    }
    io.run();
    operations.check_drained();
}

} // namespace bench::compose

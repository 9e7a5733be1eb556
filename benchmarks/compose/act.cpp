#include "compose/contenders.hpp"
#include "harness/check.hpp"

#include <act/proactor/chain.hpp>
#include <act/proactor/combinators.hpp>
#include <act/proactor/proactor.hpp>

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <utility>
#include <vector>

namespace bench::compose {
namespace {

using number_ticket = act::ticket<std::uint64_t>;
using number_child = act::child_tag<std::uint64_t>;

/// Has one operation going at a time.
class act_lane {
public:
    act_lane(asio::io_context& io, const act::initiator& loop, numbered_operations& operations,
             shape form, std::size_t size)
        : io_{&io}, loop_{&loop}, operations_{&operations}, form_{form}, size_{size}
    {
        while (form == shape::first && timers_.size() + 1 < size) {
            timers_.emplace_back(io);
        }
    }

    void start()
    {
        number_ = operations_->start();
        const auto attempt = [this](std::size_t index, number_child child) {
            auto work = loop_->initiate<std::uint64_t>(std::move(child));
            answer_later(std::move(work), form_ == shape::retry && index + 1 < size_);
        };
        switch (form_) {
        case shape::nested:
            return nest(loop_->initiate<std::uint64_t>(whole<std::uint64_t>()), size_);
        case shape::forwarded:
            return hand_on(loop_->initiate<std::uint64_t>(whole<std::uint64_t>()), size_);
        case shape::all:
            act::async_all<std::uint64_t>(*loop_, size_, attempt, whole<every_result>());
            return;
        case shape::first:
            act::async_first<void>(
                *loop_, size_,
                [this](std::size_t index, act::child_tag<void> child) {
                    race(index, std::move(child));
                },
                whole<act::race_result<void>>());
            return;
        case shape::retry:
            act::async_retry<std::uint64_t>(
                *loop_, {.attempts = size_, .backoff = std::chrono::seconds::zero()}, attempt,
                whole<std::uint64_t>());
            return;
        case shape::hedge:
            act::async_hedge<std::uint64_t>(*loop_, {.attempts = size_, .delay = long_wait},
                                            attempt, whole<std::uint64_t>());
            return;
        }
    }

private:
    using every_result = std::vector<act::event<std::uint64_t>>;

    template <class Result>
    struct on_whole {
        act_lane* lane;

        void operator()(const act::event<Result>& done) const
        {
            check(done.error);
            if (lane->operations_->finish(lane->number_, lane->number_in(done.value))) {
                lane->start();
            }
        }
    };

    template <class Result>
    act::tag<on_whole<Result>> whole()
    {
        return loop_->by_index(on_whole<Result>{this}, {.timeout = deadline});
    }

    static std::uint64_t number_in(std::uint64_t result) { return result; }

    [[nodiscard]] std::uint64_t number_in(const every_result& children) const
    {
        std::uint64_t sum = 0;
        for (const auto& child : children) {
            sum += child.value;
        }
        return sum / size_;
    }

    [[nodiscard]] std::uint64_t number_in(const act::race_result<void>& race) const
    {
        return number_ + race.winner;
    }

    void answer_later(number_ticket work, bool fails = false)
    {
        asio::post(*io_, [this, work = std::move(work), fails]() mutable {
            fails ? std::move(work).fail(act::errc::failed) : std::move(work).complete(number_);
        });
    }

    void nest(number_ticket work, std::size_t layers)
    {
        for (; layers > 0; --layers) {
            work = loop_->initiate<std::uint64_t>(act::on_behalf_of(*loop_, std::move(work)));
        }
        answer_later(std::move(work));
    }

    void hand_on(number_ticket work, std::size_t layers)
    {
        if (layers == 1) {
            return answer_later(std::move(work));
        }
        asio::post(*io_, [this, work = std::move(work), layers]() mutable {
            hand_on(std::move(work), layers - 1);
        });
    }

    void race(std::size_t index, act::child_tag<void> child)
    {
        if (index == 0) {
            asio::post(*io_, std::move(child));
        } else {
            timers_[index - 1].expires_after(long_wait);
            timers_[index - 1].async_wait(std::move(child));
        }
    }

    asio::io_context* io_;
    const act::initiator* loop_;
    numbered_operations* operations_;
    shape form_;
    std::size_t size_;
    std::vector<asio::steady_timer> timers_;
    std::uint64_t number_ = 0;
};

} // namespace

void with_act(trial& run, shape form, std::size_t size)
{
    asio::io_context io{1};
    const act::proactor loop{io};
    numbered_operations operations{run};
    std::vector<act_lane> lanes;
    lanes.reserve(in_flight);
    while (lanes.size() < in_flight) {
        lanes.emplace_back(io, loop, operations, form, size).start();
    }
    io.run();
    operations.check_drained();
}

} // namespace bench::compose

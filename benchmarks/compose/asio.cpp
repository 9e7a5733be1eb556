// The same with callbacks and a timer for the deadline. Nothing here could pass a cancel, or the
// time that is left, on to a child, and a race ends before its losers have. So it does less than
// act does.

#include "compose/contenders.hpp"
#include "harness/check.hpp"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <functional>
#include <memory>
#include <numeric>
#include <system_error>
#include <utility>
#include <vector>

namespace bench::compose {
namespace {

using callback = std::function<void(std::error_code, std::uint64_t)>;

/// Has one operation going at a time.
class asio_lane {
public:
    asio_lane(asio::io_context& io, numbered_operations& operations, shape form, std::size_t size)
        : io_{&io}, operations_{&operations}, form_{form}, size_{size}, deadline_{io}
    {
        while ((form == shape::first || form == shape::hedge) && timers_.size() + 1 < size) {
            timers_.emplace_back(io);
        }
    }

    void start()
    {
        number_ = operations_->start();
        expect_cancel(deadline_, deadline);
        callback on_whole = [this](std::error_code error, std::uint64_t result) {
            check(error);
            deadline_.cancel();
            if (operations_->finish(number_, result)) {
                start();
            }
        };
        switch (form_) {
        case shape::nested:
            return nest(std::move(on_whole), size_);
        case shape::forwarded:
            return hand_on(std::move(on_whole), size_);
        case shape::all:
            return gather(std::move(on_whole));
        case shape::first:
        case shape::hedge:
            return race(std::move(on_whole));
        case shape::retry:
            return attempt(std::move(on_whole), 1);
        }
    }

private:
    static void expect_cancel(asio::steady_timer& timer, std::chrono::seconds wait)
    {
        timer.expires_after(wait);
        timer.async_wait(
            [](std::error_code cancelled) { check(static_cast<bool>(cancelled), "timed out"); });
    }

    void answer_later(auto done, std::error_code error = {})
    {
        asio::post(*io_, [this, done = std::move(done), error]() mutable { done(error, number_); });
    }

    void nest(callback done, std::size_t layers)
    {
        for (; layers > 0; --layers) {
            done = [upstream = std::move(done)](std::error_code error, std::uint64_t result) {
                upstream(error, result);
            };
        }
        answer_later(std::move(done));
    }

    void hand_on(callback done, std::size_t layers)
    {
        if (layers == 1) {
            return answer_later(std::move(done));
        }
        asio::post(*io_, [this, done = std::move(done), layers]() mutable {
            hand_on(std::move(done), layers - 1);
        });
    }

    void gather(callback done)
    {
        struct gathering {
            callback done;
            std::vector<std::uint64_t> results;
            std::size_t left;
        };
        const auto shared = std::make_shared<gathering>(
            gathering{std::move(done), std::vector<std::uint64_t>(size_), size_});
        for (std::size_t index = 0; index < size_; ++index) {
            answer_later([shared, index](std::error_code error, std::uint64_t result) {
                auto& results = shared->results;
                results[index] = result;
                if (--shared->left == 0) {
                    shared->done(error,
                                 std::reduce(results.begin(), results.end()) / results.size());
                }
            });
        }
    }

    void race(callback done)
    {
        answer_later([this, done = std::move(done)](std::error_code error, std::uint64_t result) {
            for (auto& loser : timers_) {
                loser.cancel();
            }
            done(error, result);
        });
        for (auto& loser : timers_) {
            expect_cancel(loser, long_wait);
        }
    }

    void attempt(callback done, std::size_t count)
    {
        answer_later(
            [this, done = std::move(done), count](std::error_code error,
                                                  std::uint64_t result) mutable {
                error ? attempt(std::move(done), count + 1) : done(error, result);
            },
            count < size_ ? std::make_error_code(std::errc::io_error) : std::error_code{});
    }

    asio::io_context* io_;
    numbered_operations* operations_;
    shape form_;
    std::size_t size_;
    asio::steady_timer deadline_;
    std::vector<asio::steady_timer> timers_;
    std::uint64_t number_ = 0;
};

} // namespace

void by_hand(trial& run, shape form, std::size_t size)
{
    asio::io_context io{1};
    numbered_operations operations{run};
    std::vector<asio_lane> lanes;
    lanes.reserve(in_flight);
    while (lanes.size() < in_flight) {
        lanes.emplace_back(io, operations, form, size).start();
    }
    io.run();
    operations.check_drained();
}

} // namespace bench::compose

// The other ways for a call to complete, each with the small message on one connection.

#include "calls/act_ends.hpp"
#include "calls/contenders.hpp"
#include "calls/futures.hpp"
#include "calls/messages.hpp"
#include "harness/check.hpp"
#include "harness/cookie.hpp"
#include "harness/rethrow.hpp"

#include <act/proactor/completion_queue.hpp>
#include <act/reference/registry.hpp>

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

namespace bench::calls {
namespace {

constexpr act::options in_time{.timeout = deadline};

class echo_line {
public:
    echo_line(const scenario& setup, window& calls) : ends{setup}, calls_{&calls} {}

    /// Makes the next call, with the completion token `token_for(number)`.
    void call(const auto& token_for)
    {
        const auto number = calls_->next_call();
        const auto request = payload_of(number);
        client.async_call<payload>("echo", std::tuple{view_of(request)}, token_for(number));
    }

    /// Returns whether another call should take the place of this one.
    [[nodiscard]] bool replied(std::uint64_t number, const act::event<payload>& done)
    {
        check(done.error);
        small_message::check_reply(number, done.value);
        return calls_->finish(number);
    }

    act_ends ends;
    const act::proactor& loop = ends.loop();
    const act::rpc::client& client = ends.clients().front();

private:
    window* calls_;
};

/// One place in the window, whose record is used again and again.
class pointer_caller {
public:
    void call(echo_line& line)
    {
        line_ = &line;
        line.call([this](std::uint64_t number) {
            number_ = number;
            return line_->loop.by_pointer(record_, in_time);
        });
    }

private:
    echo_line* line_ = nullptr;
    std::uint64_t number_ = 0;
    act::operation<payload> record_{[this](const act::event<payload>& done) {
        if (line_->replied(number_, done)) {
            call(*line_);
        }
    }};
};

asio::awaitable<void> keep_calling(const echo_line& line, window& calls)
{
    for (bool more = true; more;) {
        const auto number = calls.next_call();
        const auto request = payload_of(number);
        const auto reply = co_await line.client.async_call<payload>(
            "echo", std::tuple{view_of(request)}, line.loop.with(in_time, asio::use_awaitable));
        small_message::check_reply(number, reply);
        more = calls.finish(number);
    }
}

} // namespace

void act_by_pointer(const scenario& setup, window& calls)
{
    // Records outlive their proactor, which releases any that a failure leaves in flight.
    std::vector<pointer_caller> callers(calls.size());
    echo_line line{setup, calls};
    line.ends.sides().run(calls, [&](std::size_t place) { callers[place].call(line); });
}

void act_by_reference(const scenario& setup, window& calls)
{
    echo_line line{setup, calls};
    act::registry objects{line.loop};
    const auto tag_for = [&](std::uint64_t number) {
        return objects.by_reference("replies", to_cookie(number), in_time);
    };
    const auto replies =
        objects.add<payload>("replies", [&](const act::reference_event<payload>& done) {
            if (line.replied(from_cookie(done.cookie), done)) {
                line.call(tag_for);
            }
        });
    line.ends.sides().run(calls, [&](std::size_t /*place*/) { line.call(tag_for); });
}

void act_by_queue(const scenario& setup, window& calls)
{
    echo_line line{setup, calls};
    act::completion_queue<payload> queue{line.loop};
    const auto tag_for = [&](std::uint64_t number) { return queue.tag(number, in_time); };
    line.ends.sides().serve_during([&] {
        for (std::size_t place = 0; place < calls.size(); ++place) {
            line.call(tag_for);
        }
        std::vector<act::queued_event<payload>> batch;
        while (!calls.drained()) {
            while (queue.pop_some(batch, std::chrono::seconds::zero())) {
                line.ends.sides().step_client();
            }
            for (const auto& done : batch) {
                if (line.replied(done.cookie, done)) {
                    line.call(tag_for);
                }
            }
        }
    });
}

void act_coroutines(const scenario& setup, window& calls)
{
    echo_line line{setup, calls};
    line.ends.sides().run(calls, [&](std::size_t /*place*/) {
        asio::co_spawn(line.loop.get_executor(), keep_calling(line, calls), rethrow);
    });
}

void act_futures(const scenario& setup, window& calls)
{
    echo_line line{setup, calls};
    collect_futures(line.ends.sides(), calls, [&](std::string_view request) {
        return line.client.async_call<payload>("echo", std::tuple{request},
                                               line.loop.with(in_time, asio::use_future));
    });
}

} // namespace bench::calls

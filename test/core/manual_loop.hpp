// A demultiplexer whose turns and clock are the test's, and an operation of either kind of token.
#pragma once

#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/recorder.hpp"

#include <act/core/alarm.hpp>
#include <act/core/demultiplexer.hpp>
#include <act/core/detail/group_state.hpp>
#include <act/core/parent_scope.hpp>

#include <atomic>
#include <csignal>
#include <functional>
#include <optional>

namespace act::test {

using namespace std::chrono_literals;

/// One tick of the wheel: how late a deadline may be.
inline constexpr std::chrono::nanoseconds tick{1 << 16};

class manual_driver final : public driver {
public:
    time_point now() noexcept override { return time; }
    void wake() noexcept override { woken = true; }

    /// Takes only the turns that were asked for, so a lost wake fails the test.
    void drive(demultiplexer& loop)
    {
        while (woken.exchange(false) || loop.next_deadline().value_or(time_point::max()) <= time) {
            loop.run_turn();
        }
    }

    time_point time{tick * 1'000'000};
    std::atomic<bool> woken = false;
};

class manual_loop {
public:
    explicit manual_loop(const limits& bounds = {}) : loop{outside, bounds} {}
    manual_loop(const manual_loop&) = delete;
    manual_loop& operator=(const manual_loop&) = delete;

    ~manual_loop()
    {
        run();
        CHECK(loop.stats().started == loop.stats().finished);
        CHECK_FALSE(loop.next_deadline());
    }

    void run() { outside.drive(loop); }

    void pass(clock::duration length)
    {
        run();
        outside.time += length;
        run();
    }

    /// Tickets take another path inside a turn than outside, so many tests try both.
    void act_from(bool inside_turn, const std::function<void()>& action)
    {
        if (inside_turn) {
            alarm once{loop, action};
            once.at_end_of_turn();
            run();
        } else {
            action();
            run();
        }
    }

    manual_driver outside;
    demultiplexer loop;
};

enum class by : std::uint8_t { index, pointer };

/// One operation, as both its initiator and its service see it.
class call : public recorder<int> {
public:
    call(const issuer& loop, by kind, const options& chosen = {}) : loop_{loop}
    {
        const auto handler = [this](event<int> received) {
            (*this)(received);
            if (then) {
                then();
            }
        };
        work = kind == by::index ? loop.start<int>(handler, chosen)
                                 : loop.start(record_.emplace(handler), chosen);
        token = work.token();
    }

    call(const call&) = delete;
    call& operator=(const call&) = delete;

    /// Ends the operation, so that a failed assertion leaves no handler pointing here.
    ~call()
    {
        then = nullptr;
        work = {};
        cancel();
        while (!loop_.state()->is_closed() && loop_.state()->has_ready_work()) {
            detail::turn{*loop_.state()}.dispatch();
        }
    }

    bool cancel() { return record_ ? record_->cancel() : loop_.cancel(token); }
    void complete(int value) { std::move(work).complete(value); }

    /// Makes the service one that gives up as soon as it is told to.
    void obey()
    {
        work.on_cancel([this](std::error_code reason) {
            heard.push_back(reason);
            work = {};
        });
    }

    ticket<int> work;
    act::token token;
    std::vector<std::error_code> heard;
    /// Runs in the handler.
    std::function<void()> then;

private:
    issuer loop_;
    std::optional<operation<int>> record_;
};

inline void check_aborts(const std::string& message, const std::function<void()>& body)
{
    const process_result ended = run_forked(body);
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains(message));
}

} // namespace act::test

#include "model.hpp"
#include "core/cancellation.hpp"
#include "manual_loop.hpp"

#include <deque>
#include <random>

namespace act::test {
namespace {

/// Does each random step to both a demultiplexer and the model, and compares what handlers get.
class random_history : manual_loop {
public:
    explicit random_history(unsigned seed) : random_{seed} {}

    ~random_history()
    {
        for (subject& each : subjects_) {
            each.real->then = nullptr;
        }
    }

    void play()
    {
        for (int count = 0; count < 300; ++count) {
            step();
            if (one_in(6)) {
                turn();
                // Whole ticks, so that the model knows exactly when a deadline is due.
                outside.time += tick * below(3) * below(50);
            }
        }
        shut_down();
        winding_down_ = true;
        for (subject& each : subjects_) {
            give_back(each, {errc::failed});
            complete_by_bits(each);
        }
        run();
        compare_totals();
    }

private:
    using answerer = model_operation::answerer;

    struct subject {
        by kind{};
        model_operation model;
        std::optional<call> real;
    };

    int below(int bound) { return std::uniform_int_distribution{0, bound - 1}(random_); }
    bool one_in(int count) { return below(count) == 0; }

    /// A recent one, which is likely to be pending.
    subject& pick()
    {
        return subjects_.end()[-1 - below(std::min(static_cast<int>(subjects_.size()), 10))];
    }

    void turn()
    {
        for (subject& each : subjects_) {
            if (each.model.deadline <= outside.time && !each.model.waited) {
                each.model.stop(errc::timed_out);
            }
        }
        loop.run_turn();
    }

    void step()
    {
        const int choice = below(1000);
        if (choice < 450 || subjects_.empty()) {
            start();
        } else if (choice < 580) {
            give_back(pick(), {{}, below(1000)});
        } else if (choice < 630) {
            give_back(pick(), {errc::disconnected});
        } else if (choice < 700) {
            drop(pick());
        } else if (choice < 780) {
            release(pick());
        } else if (choice < 870) {
            complete_by_bits(pick());
        } else if (choice < 970) {
            cancel(pick());
        } else if (choice < 999) {
            stop_group(one_in(2));
        } else {
            shut_down();
        }
    }

    // The model cannot see when a muted operation is delivered. So it never asks one to be a
    // parent or to be cancelled, never abandons a member that has children, and never has a
    // member wait, or be waited for.
    void start()
    {
        subject* const parent = !subjects_.empty() && one_in(2) ? &pick() : nullptr;
        subject& added = subjects_.emplace_back();
        model_operation& model = added.model;
        added.kind = one_in(3) ? by::pointer : by::index;
        model.revocable = one_in(5);
        model.grouped = one_in(4);

        options chosen{.group = model.grouped ? &*group_ : nullptr};
        if (one_in(2)) {
            chosen.timeout = tick * below(80);
            model.deadline = chosen.timeout.after(outside.time);
        }
        if (parent != nullptr && !parent->model.muted) {
            chosen.parent = parent->real->token;
            model.start_under(parent->model);
        }
        if (loop.is_shut_down()) {
            model.stopped = errc::shut_down;
        }
        const bool holds = !is_under_member(model) && one_in(3);
        model.held = added.kind == by::pointer || holds;
        model.told = model.stopped.has_value();
        model.ended = model.stopped && !model.held;

        call& real = added.real.emplace(loop, added.kind, chosen);
        real.then = [this, &added] { handle(added); };
        real.work.on_cancel([&real](std::error_code reason) { real.heard.push_back(reason); });
        if (holds) {
            model.hold();
            real.work.hold();
            tell_children();
        }
        if (model.revocable) {
            real.work.make_revocable();
        }
    }

    /// The model's children of an abandoned parent hear at once, and the real ones in the next
    /// turn.
    void tell_children()
    {
        loop.state()->collect();
        loop.state()->cancellation().notify();
    }

    static bool is_under_member(const model_operation& child)
    {
        return child.above != nullptr &&
               (child.grouped || child.above->grouped || is_under_member(*child.above));
    }

    void handle(subject& ended)
    {
        model_operation& model = ended.model;
        REQUIRE((model.ended && !model.muted));
        const event<int>& received = ended.real->only();
        REQUIRE(received.token == ended.real->token);
        REQUIRE(received.error == model.expected().error);
        REQUIRE(received.value == model.expected().value);
        model.deliver();
        if (model.answer && model.answer->error == errc::abandoned) {
            model.stop_children(errc::cancelled);
        } else if (!winding_down_ && one_in(2)) {
            step();
            step();
        }
    }

    void give_back(subject& target, model_operation::outcome given)
    {
        if (target.real->work) {
            stale_ += target.model.give_back(given) ? 0U : 1U;
            std::move(target.real->work).fail(given.error, given.value);
        }
    }

    void drop(subject& target)
    {
        if (target.real->work && (!target.model.grouped || target.model.children.empty())) {
            target.model.give_back({errc::abandoned});
            target.real->work = {};
            tell_children();
        }
    }

    void release(subject& target)
    {
        if (target.real->work && target.kind == by::index) {
            target.model.holder = answerer::bits;
            REQUIRE(std::move(target.real->work).release() == target.real->token);
        }
    }

    void complete_by_bits(subject& target)
    {
        const int value = below(1000);
        const bool accepted = target.model.complete_by_bits(value);
        stale_ += accepted ? 0U : 1U;
        REQUIRE(loop.complete(target.real->token, value) == accepted);
    }

    static void cancel(subject& target)
    {
        if (!target.model.muted) {
            REQUIRE(target.real->cancel() == target.model.cancel());
        }
    }

    void stop_group(bool destroy)
    {
        for (subject& each : subjects_) {
            if (each.model.grouped && !each.model.muted && !each.model.delivered) {
                each.model.cancel();
                each.model.muted = destroy;
            }
        }
        if (destroy) {
            group_.emplace(loop);
        } else {
            group_->cancel();
        }
    }

    void shut_down()
    {
        for (subject& each : subjects_) {
            each.model.stop(errc::shut_down);
        }
        loop.shutdown();
    }

    void compare_totals()
    {
        statistics expected;
        for (const subject& each : subjects_) {
            REQUIRE(each.real->size() == (each.model.muted ? 0U : 1U));
            REQUIRE(each.real->heard.size() == (each.model.told ? 1U : 0U));
            const std::error_code error = each.model.expected().error;
            expected.timed_out += error == errc::timed_out ? 1U : 0U;
            expected.cancelled += error == errc::cancelled ? 1U : 0U;
            expected.abandoned += error == errc::abandoned ? 1U : 0U;
        }
        const statistics counted = loop.stats();
        CHECK(counted.finished == subjects_.size());
        CHECK(counted.timed_out == expected.timed_out);
        CHECK(counted.cancelled == expected.cancelled);
        CHECK(counted.abandoned == expected.abandoned);
        CHECK(counted.stale == stale_);
    }

    std::mt19937 random_;
    std::deque<subject> subjects_;
    std::optional<detail::group_state> group_{loop};
    std::uint64_t stale_ = 0;
    bool winding_down_ = false;
};

} // namespace

TEST_CASE("random histories agree with a plain model")
{
    const unsigned seed = GENERATE(range(0U, 200U));
    CAPTURE(seed);
    random_history{seed}.play();
}

} // namespace act::test

#pragma once

#include <act/proactor/detail/combinator.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace act::detail {

template <class Child, class T>
concept collectable_as =
    std::is_void_v<T> || std::is_same_v<T, Child> ||
    std::is_assignable_v<event_value<T>&,
                         std::conditional_t<std::is_void_v<Child>, std::monostate, Child>>;

/// The event of a child, as one of the type that its combinator collects.
template <class T, class Child>
event<T> converted(event<Child>&& from)
{
    if constexpr (std::is_same_v<T, Child>) {
        return std::move(from);
    } else {
        event<T> to{.token = from.token, .error = from.error, .annotation = from.annotation};
        if constexpr (!std::is_void_v<T>) {
            if constexpr (std::is_void_v<Child>) {
                to.value = std::monostate{};
            } else if constexpr (std::is_same_v<event_value<Child>, Child>) {
                to.value = std::move(from.value);
            } else if (from.value) {
                to.value = std::move(*from.value);
            }
        }
        return to;
    }
}

/// A combinator whose children give a `T`.
template <class T>
class combinator_of : public combinator {
public:
    using child_type = T;
    using combinator::combinator;

    void on_child_event(std::size_t index, event<T>&& done)
    {
        const bool is_result = record_outcome(done.error);
        store(index, std::move(done), is_result);
        child_ended();
    }

    /// Out of line, so that the destructor of a moved-from handler is only a null check.
    [[gnu::noinline]] void on_child_abandoned(std::size_t index)
    {
        if (!is_closed()) {
            on_child_event(index, {.error = errc::abandoned});
        }
    }

protected:
    virtual void store(std::size_t index, event<T>&& done, bool is_result) = 0;
};

/// Reports one child to its combinator: as abandoned, if its tag is dropped unused.
template <class T>
class child_handler {
public:
    using runs_once = void;

    child_handler(std::shared_ptr<combinator_of<T>> parent, std::size_t index) noexcept
        : parent_{std::move(parent)}, index_{index}
    {
    }

    child_handler(child_handler&&) noexcept = default;

    ~child_handler()
    {
        if (parent_) [[unlikely]] {
            parent_->on_child_abandoned(index_);
        }
    }

    template <class Child>
        requires collectable_as<Child, T>
    void operator()(event<Child>&& done)
    {
        event<T> collected = converted<T>(std::move(done));
        std::exchange(parent_, nullptr)->on_child_event(index_, std::move(collected));
    }

private:
    std::shared_ptr<combinator_of<T>> parent_;
    std::size_t index_;
};

/// Gives every child's event, and, unless `Result` is just those, the index of the winner.
template <class T, class Result>
class all_events_combinator : public combinator_of<T> {
public:
    using result_type = Result;

    all_events_combinator(const initiator& loop, any_ticket work, const combinator_plan& plan)
        : combinator_of<T>{loop, std::move(work), plan}, events_(plan.children.attempts)
    {
        const act::error cancelled = errc::cancelled;
        for (event<T>& not_started : events_) {
            not_started.error = cancelled;
        }
    }

private:
    void store(std::size_t index, event<T>&& done, bool is_result) override
    {
        events_[index] = std::move(done);
        if (is_result) {
            winner_ = index;
        }
    }

    void finish(any_ticket work, act::error error) override
    {
        auto typed = ticket<Result>::restore(std::move(work));
        if constexpr (std::is_same_v<Result, std::vector<event<T>>>) {
            std::move(typed).fail(error, std::move(events_));
        } else {
            std::move(typed).fail(error, {winner_, std::move(events_)});
        }
    }

    std::vector<event<T>> events_;
    std::size_t winner_ = 0;
};

/// Gives the result of the one child whose outcome is the operation's.
template <class T>
class one_result_combinator : public combinator_of<T> {
public:
    using result_type = T;
    using combinator_of<T>::combinator_of;

private:
    void store(std::size_t /*index*/, event<T>&& done, bool is_result) override
    {
        if (is_result) {
            result_ = std::move(done);
        }
    }

    void finish(any_ticket work, act::error error) override
    {
        result_.error = error;
        ticket<T>::restore(std::move(work)).forward(std::move(result_));
    }

    event<T> result_;
};

/// Keeps the caller's `start` in the same allocation as the rest.
template <class Combinator, class Start>
class combinator_with_start final : public Combinator {
public:
    combinator_with_start(const initiator& loop, any_ticket work, const combinator_plan& plan,
                          Start&& start)
        : Combinator{loop, std::move(work), plan}, start_(std::move(start))
    {
    }

private:
    using child = typename Combinator::child_type;

    void start_child(const std::shared_ptr<combinator>& self, const initiator& loop,
                     std::size_t index, const options& chosen) override
    {
        static_cast<void>(start_(
            std::size_t{index},
            tag<child_handler<child>>{
                loop, {std::static_pointer_cast<combinator_of<child>>(self), index}, chosen}));
    }

    Start start_;
};

template <class Combinator, class Start, class Token>
auto async_combine(const initiator& loop, const combinator_plan& plan, Start start, Token&& token)
{
    return loop.async<typename Combinator::result_type, terminal_only>(
        std::forward<Token>(token),
        [&loop, plan, start = std::move(start)](any_ticket work) mutable {
            const std::shared_ptr<combinator> made =
                std::make_shared<combinator_with_start<Combinator, Start>>(loop, std::move(work),
                                                                           plan, std::move(start));
            made->begin(made);
        });
}

} // namespace act::detail

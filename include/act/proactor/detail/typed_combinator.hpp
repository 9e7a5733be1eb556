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

    void take(std::size_t index, event<T>&& done)
    {
        const bool leads = judge(done.error);
        keep(index, std::move(done), leads);
        child_ended();
    }

    /// Out of line, so that destroying a handler that was moved from is one test.
    [[gnu::noinline]] void take_abandoned(std::size_t index)
    {
        if (!is_closed()) {
            take(index, {.error = errc::abandoned});
        }
    }

protected:
    virtual void keep(std::size_t index, event<T>&& done, bool leads) = 0;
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
            parent_->take_abandoned(index_);
        }
    }

    template <class Child>
        requires collectable_as<Child, T>
    void operator()(event<Child>&& done)
    {
        event<T> collected = converted<T>(std::move(done));
        std::exchange(parent_, nullptr)->take(index_, std::move(collected));
    }

private:
    std::shared_ptr<combinator_of<T>> parent_;
    std::size_t index_;
};

/// Gives every child's event, and, unless `Result` is just those, the index of the one that led.
template <class T, class Result>
class keeps_every_event : public combinator_of<T> {
public:
    using result_type = Result;

    keeps_every_event(const initiator& loop, any_ticket work, const combinator_plan& plan)
        : combinator_of<T>{loop, std::move(work), plan}, events_(plan.children.attempts)
    {
        const act::error cancelled = errc::cancelled;
        for (event<T>& not_started : events_) {
            not_started.error = cancelled;
        }
    }

private:
    void keep(std::size_t index, event<T>&& done, bool leads) override
    {
        events_[index] = std::move(done);
        if (leads) {
            leader_ = index;
        }
    }

    void finish(any_ticket work, act::error error) override
    {
        auto typed = ticket<Result>::restore(std::move(work));
        if constexpr (std::is_same_v<Result, std::vector<event<T>>>) {
            std::move(typed).fail(error, std::move(events_));
        } else {
            std::move(typed).fail(error, {leader_, std::move(events_)});
        }
    }

    std::vector<event<T>> events_;
    std::size_t leader_ = 0;
};

/// Gives the result of the child that led.
template <class T>
class keeps_leading_event : public combinator_of<T> {
public:
    using result_type = T;
    using combinator_of<T>::combinator_of;

private:
    void keep(std::size_t /*index*/, event<T>&& done, bool leads) override
    {
        if (leads) {
            leader_ = std::move(done);
        }
    }

    void finish(any_ticket work, act::error error) override
    {
        leader_.error = error;
        ticket<T>::restore(std::move(work)).forward(std::move(leader_));
    }

    event<T> leader_;
};

/// Keeps the caller's `start` in the same allocation as the rest.
template <class Combinator, class Start>
class started_by final : public Combinator {
public:
    started_by(const initiator& loop, any_ticket work, const combinator_plan& plan, Start&& start)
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
                std::make_shared<started_by<Combinator, Start>>(loop, std::move(work), plan,
                                                                std::move(start));
            made->begin(made);
        });
}

} // namespace act::detail

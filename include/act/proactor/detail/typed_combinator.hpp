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

template <class T>
class child_handler;

/// A combinator whose children give a `T`.
template <class T>
class combinator_of : public combinator {
public:
    using starter = unique_function<void(std::size_t, tag<child_handler<T>>&&)>;

    combinator_of(const initiator& loop, any_ticket work, const combinator_plan& plan,
                  starter start)
        : combinator{loop, std::move(work), plan}, start_{std::move(start)}
    {
    }

    void take(std::size_t index, event<T>&& done)
    {
        const bool leads = judge(done.error);
        keep(index, std::move(done), leads);
        child_ended();
    }

protected:
    virtual void keep(std::size_t index, event<T>&& done, bool leads) = 0;

private:
    void start_child(const initiator& loop, std::size_t index, const options& chosen) override
    {
        start_(index, loop.by_index(
                          child_handler<T>{
                              std::static_pointer_cast<combinator_of>(shared_from_this()), index},
                          chosen));
    }

    starter start_;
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
        if (parent_ && !parent_->is_closed()) {
            parent_->take(index_, {.error = errc::abandoned});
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
class keeps_every_event final : public combinator_of<T> {
public:
    using result_type = Result;

    keeps_every_event(const initiator& loop, any_ticket work, const combinator_plan& plan,
                      typename combinator_of<T>::starter start)
        : combinator_of<T>{loop, std::move(work), plan, std::move(start)},
          events_(plan.children.attempts)
    {
        for (event<T>& not_started : events_) {
            not_started.error = errc::cancelled;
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

    void finish(any_ticket work, std::error_code error) override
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
class keeps_leading_event final : public combinator_of<T> {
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

    void finish(any_ticket work, std::error_code error) override
    {
        leader_.error = error;
        ticket<T>::restore(std::move(work)).forward(std::move(leader_));
    }

    event<T> leader_;
};

template <class Combinator, class Token>
auto async_combine(const initiator& loop, const combinator_plan& plan,
                   typename Combinator::starter start, Token&& token)
{
    return loop.async<typename Combinator::result_type>(
        std::forward<Token>(token),
        [&loop, plan, start = std::move(start)](any_ticket work) mutable {
            std::make_shared<Combinator>(loop, std::move(work), plan, std::move(start))->begin();
        });
}

} // namespace act::detail

#pragma once

#include <act/core/issuer.hpp>

#include <type_traits>
#include <utility>

namespace act {

class initiator;

/// A handler and options, waiting for an operation to start with. Any operation of this library or
/// of Asio takes a tag as its completion token, and then returns the `act::token`.
///
/// `Target` is a handler, for an index token, or an `operation<T>&`, for a pointer token.
template <class Target>
class tag {
public:
    tag(const initiator& loop, Target target, const options& chosen)
        : loop_{&loop}, target_(std::forward<Target>(target)), options_{chosen}
    {
    }

    [[nodiscard]] const initiator& loop() const noexcept { return *loop_; }
    [[nodiscard]] const act::options& options() const noexcept { return options_; }
    [[nodiscard]] Target&& target() && noexcept { return std::forward<Target>(target_); }
    [[nodiscard]] const Target& target() const& noexcept { return target_; }

private:
    const initiator* loop_;
    Target target_;
    act::options options_;
};

/// One of Asio's completion tokens, with options.
template <class Token>
struct with_options {
    const initiator* loop;
    act::options options;
    Token token;

    // A constructor, because g++ 12 can destroy an aggregate inside a co_await expression twice.
    with_options(const initiator& on, const act::options& chosen, Token wrapped)
        : loop{&on},
          // By member: in a coroutine's frame, a wide copy of what was just written stalls.
          options{chosen.timeout, chosen.parent, chosen.group, chosen.label},
          token(std::move(wrapped))
    {
    }
};

namespace detail {

template <class T, template <class> class Template>
inline constexpr bool is_instance = false;

template <class Argument, template <class> class Template>
inline constexpr bool is_instance<Template<Argument>, Template> = true;

template <class T, template <class> class Template>
concept instance_of = is_instance<std::remove_cvref_t<T>, Template>;

} // namespace detail

/// A tag starts its operation at once. Other completion tokens, such as `deferred`, may not, so an
/// operation must keep its own copy of their arguments.
template <class Token>
concept starts_at_once = detail::instance_of<Token, tag>;

} // namespace act

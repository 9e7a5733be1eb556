#pragma once

#include <utility>

namespace act {

namespace detail {

template <class Function>
struct moved_function : Function {
    explicit moved_function(Function&& function) : Function(std::move(function)) {}
};

} // namespace detail

/// Moves from a named lambda. Use it in place of `std::move` inside a `co_await`, where on g++ 12
/// an operation refuses what may be a temporary.
template <class Function>
[[nodiscard]] detail::moved_function<Function> moved(Function& named)
{
    return detail::moved_function<Function>{std::move(named)};
}

} // namespace act

#pragma once

#include <act/proactor/detail/blocking_call.hpp>

#include <concepts>
#include <optional>
#include <utility>

namespace act {

template <class T>
using blocking_tag = tag<detail::blocking_handler<T>>;

/// Runs one operation on the loop, from a thread that is not the loop's, and waits for its event.
///
/// `start(blocking_tag<T>)` runs on the loop, and moves the tag into an operation before it
/// returns. Its exception is rethrown here. It and the operation may use the caller's stack: this
/// does not return while a service holds that memory, even if the proactor is gone.
///
/// The timeout also covers the wait for the loop. Errors besides the operation's own:
/// - `errc::shut_down`: the proactor is shut down or destroyed;
/// - `errc::abandoned`: `start` dropped the tag, or the operation's group was destroyed;
/// - `std::errc::resource_deadlock_would_occur`: this thread is running the loop's io_context.
///
/// Where the proactor may be destroyed meanwhile, `loop` must be a copy: an `act::initiator`.
template <class T, std::invocable<blocking_tag<T>> Start>
[[nodiscard]] event<T> call_blocking(const initiator& loop, Start&& start,
                                     const options& chosen = {})
{
    std::optional<event<T>> result;
    const act::error no_event = detail::blocking_call::run(
        loop,
        [&](const initiator& on, detail::blocking_call& call, const options& remaining) {
            start(on.by_index(detail::blocking_handler<T>{call, result}, remaining));
        },
        chosen);
    return result ? std::move(*result) : event<T>{.error = no_event};
}

} // namespace act

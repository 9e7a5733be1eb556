#pragma once

#include <act/core/error.hpp>
#include <act/core/ticket.hpp>

#include <concepts>
#include <exception>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace act::detail {

template <class Function>
concept stoppable = std::invocable<Function&, std::stop_token>;

template <class Function>
concept job_function = stoppable<Function> || std::invocable<Function&>;

template <job_function Function>
auto call_job(Function& function, [[maybe_unused]] const std::stop_token& stop)
{
    if constexpr (stoppable<Function>) {
        return function(stop);
    } else {
        return function();
    }
}

template <class Function>
using job_result = decltype(call_job(std::declval<Function&>(), std::stop_token{}));

/// The body of a job that answers a `ticket<T>` with what a function returns or throws.
template <class T, class Function>
struct function_job {
    Function function;

    static void run(std::optional<function_job>& self, any_ticket&& erased,
                    const std::stop_token& stop) noexcept
    {
        auto work = ticket<T>::restore(std::move(erased));
        std::error_code thrown;
        try {
            stored_value<T> result = self->call(stop);
            self.reset();
            if (stoppable<Function> && stop.stop_requested()) [[unlikely]] {
                // It may have stopped halfway, and that must not pass for the whole result.
                std::move(work).fail(errc::cancelled, std::move(result));
            } else {
                std::move(work).complete(std::move(result));
            }
            return;
        } catch (...) {
            thrown = to_error(std::current_exception());
        }
        self.reset();
        std::move(work).fail(thrown);
    }

    stored_value<T> call(const std::stop_token& stop)
    {
        if constexpr (std::is_void_v<T>) {
            call_job(function, stop);
            return {};
        } else {
            return call_job(function, stop);
        }
    }
};

} // namespace act::detail

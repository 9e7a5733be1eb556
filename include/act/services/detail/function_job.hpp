#pragma once

#include <act/core/error.hpp>
#include <act/core/ticket.hpp>

#include <concepts>
#include <exception>
#include <optional>
#include <ranges>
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
class function_job {
public:
    explicit function_job(Function&& function) : function_{std::in_place, std::move(function)}
    {
        // The function is destroyed first, with whatever it has captured.
        static_assert(
            !std::ranges::enable_borrowed_range<T> || std::is_trivially_destructible_v<Function>,
            "act: a job's result must own its bytes: return a std::string or a std::vector");
    }

    void run(const std::stop_token& stop) noexcept
    {
        try {
            if constexpr (std::is_void_v<T>) {
                call_job(*function_, stop);
                result_.emplace();
            } else {
                result_.emplace(call_job(*function_, stop));
            }
            // It may have stopped halfway, and that must not pass for the whole result.
            cut_short_ = stoppable<Function> && stop.stop_requested();
        } catch (...) {
            thrown_ = std::current_exception();
        }
        function_.reset();
    }

    void answer(any_ticket&& erased) noexcept
    {
        auto work = ticket<T>::restore(std::move(erased));
        if (!result_) [[unlikely]] {
            std::move(work).fail(to_error(std::exchange(thrown_, nullptr)));
        } else if (cut_short_) [[unlikely]] {
            std::move(work).fail(errc::cancelled, std::move(*result_));
        } else {
            std::move(work).complete(std::move(*result_));
        }
    }

private:
    std::optional<Function> function_;
    std::optional<stored_value<T>> result_;
    std::exception_ptr thrown_;
    bool cut_short_ = false;
};

} // namespace act::detail

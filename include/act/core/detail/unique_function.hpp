#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace act::detail {

template <class Signature>
class unique_function;

/// C++23's `std::move_only_function`, for callables that are set once and called often.
template <class Result, class... Args>
class unique_function<Result(Args...)> {
public:
    unique_function() noexcept = default;

    template <class Function>
        requires(!std::same_as<Function, unique_function> &&
                 std::is_invocable_r_v<Result, Function&, Args...>)
    unique_function(Function function)
        : target_{std::make_unique<holder<Function>>(std::move(function))}
    {
    }

    explicit operator bool() const noexcept { return target_ != nullptr; }

    Result operator()(Args... args) const { return target_->call(std::forward<Args>(args)...); }

private:
    struct target {
        virtual ~target() = default;
        virtual Result call(Args... args) = 0;
    };

    template <class Function>
    struct holder final : target {
        explicit holder(Function&& held) : function(std::move(held)) {}

        Result call(Args... args) override
        {
            return static_cast<Result>(function(std::forward<Args>(args)...));
        }

        Function function;
    };

    std::unique_ptr<target> target_;
};

} // namespace act::detail

#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::rpc {

struct safe_to_repeat_t {
    explicit safe_to_repeat_t() = default;
};

/// Marks a method that does no harm if it runs twice for one call, so that it may be retried.
inline constexpr safe_to_repeat_t safe_to_repeat{};

/// In a declaration, any number of `T`s: as the result from the server, and as the first argument
/// from the caller.
template <class T>
struct stream {
    using item_type = T;
};

template <class Signature>
class method {
    static_assert(std::is_function_v<Signature> && !std::is_function_v<Signature>,
                  "act: declare a method with a plain signature, as in method<int(int, int)>");
};

/// The name and signature of a method, for a header that both ends include:
///
///     inline constexpr act::rpc::method<int(int, int)> add{"add", act::rpc::safe_to_repeat};
///
/// The name is a constant, so a copy of this object is cheap and never dangles.
template <class Result, class... Args>
class method<Result(Args...)> {
public:
    using result_type = Result;
    using argument_types = std::tuple<std::remove_cvref_t<Args>...>;

    consteval explicit method(std::string_view name) noexcept : name_{name} {}
    consteval method(std::string_view name, safe_to_repeat_t /*mark*/) noexcept
        : name_{name}, is_safe_to_repeat_{true}
    {
    }

    [[nodiscard]] constexpr std::string_view name() const noexcept { return name_; }
    [[nodiscard]] constexpr bool is_safe_to_repeat() const noexcept { return is_safe_to_repeat_; }

private:
    std::string_view name_;
    bool is_safe_to_repeat_ = false;
};

} // namespace act::rpc

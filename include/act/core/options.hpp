#pragma once

#include <act/core/timeout.hpp>
#include <act/core/token.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace act {

namespace detail {
class group_state;
}

/// Says what an operation is for. It is a string literal, so it cannot dangle.
class label {
public:
    constexpr label() noexcept = default;

    template <std::size_t Size>
    constexpr label(const char (&literal)[Size]) noexcept : text_{literal}
    {
    }

    template <std::size_t Size>
    label(char (&buffer)[Size]) = delete;

    [[nodiscard]] constexpr std::string_view text() const noexcept
    {
        return text_ != nullptr ? text_ : "";
    }

    constexpr explicit operator bool() const noexcept { return text_ != nullptr; }

private:
    const char* text_ = nullptr;
};

/// Points to an `act::group`. Both `.group = group` and `.group = &group` make one.
class group_ref {
public:
    constexpr group_ref() noexcept = default;
    constexpr group_ref(detail::group_state* group) noexcept : group_{group} {}
    constexpr group_ref(detail::group_state& group) noexcept : group_{&group} {}

    [[nodiscard]] constexpr detail::group_state* get() const noexcept { return group_; }

private:
    detail::group_state* group_ = nullptr;
};

/// What an initiator may say about one operation.
struct options {
    act::timeout timeout = {};
    /// The operation inherits this one's deadline, and is cancelled with it.
    act::token parent = {};
    act::group_ref group = {};
    act::label label = {};
};

// g++ 12 can destroy an aggregate inside a co_await expression twice.
static_assert(std::is_trivially_copyable_v<options>);

/// The bounds of one demultiplexer or proactor.
struct limits {
    /// A start beyond this many pending operations ends as `errc::overloaded`.
    std::size_t max_pending = std::size_t{1} << 22;
};

} // namespace act

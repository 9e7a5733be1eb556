#pragma once

#include <act/core/timeout.hpp>
#include <act/core/token.hpp>

#include <cstddef>
#include <cstdint>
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

/// As a `parent`, it says that the operation has none, even in a coroutine method, a `spawn` or a
/// `parent_scope`.
inline constexpr token no_parent = token::from_bits(~std::uint64_t{0});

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
    /// New work beyond this many pending operations ends as `errc::overloaded`. An operation that
    /// ended early counts until its ticket is back.
    std::size_t max_pending = std::size_t{1} << 22;
    /// How far beyond `max_pending` work that was admitted may go: the children of an operation,
    /// and what a coroutine method starts. It is cut so that the sum is at most 15,728,640. No
    /// limit refuses a drain.
    std::size_t headroom = std::size_t{1} << 22;
};

} // namespace act

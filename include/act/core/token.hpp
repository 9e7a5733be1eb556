#pragma once

#include <fmt/format.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace act {

/// Names one operation. A service treats it as opaque and returns it unaltered.
class token {
public:
    /// The null token, which names no operation.
    constexpr token() noexcept = default;

    /// Any bits are safe here: those that name no pending operation are refused when used.
    [[nodiscard]] static constexpr token from_bits(std::uint64_t bits) noexcept
    {
        return token{bits};
    }

    [[nodiscard]] constexpr std::uint64_t bits() const noexcept { return bits_; }

    constexpr explicit operator bool() const noexcept { return bits_ != 0; }

    friend constexpr bool operator==(token, token) noexcept = default;
    friend constexpr std::strong_ordering operator<=>(token, token) noexcept = default;

private:
    constexpr explicit token(std::uint64_t bits) noexcept : bits_{bits} {}

    std::uint64_t bits_ = 0;
};

static_assert(sizeof(token) == 8 && std::is_trivially_copyable_v<token>);

/// How a token leads to its handler: the tag that its operation started with.
enum class token_kind : std::uint8_t { index, pointer, reference };

} // namespace act

template <>
struct std::hash<act::token> {
    std::size_t operator()(act::token token) const noexcept
    {
        return std::hash<std::uint64_t>{}(token.bits());
    }
};

/// Prints sixteen hexadecimal digits, and takes a string's width and alignment.
template <>
struct fmt::formatter<act::token> : fmt::formatter<fmt::string_view> {
    template <class Context>
    auto format(act::token token, Context& context) const
    {
        return formatter<fmt::string_view>::format(fmt::format("{:016x}", token.bits()), context);
    }
};

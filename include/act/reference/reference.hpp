#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace act {

/// A token that can leave the process, as URL-safe text that only its `registry` can make or use.
///
/// It is a plain value, for any thread. The text is sealed, not secret: anyone can read its fields,
/// and whoever holds it can answer once.
class reference {
public:
    static constexpr std::size_t max_address = 255;
    static constexpr std::size_t max_name = 255;
    /// With this, the longest text still fits an HTTP cookie.
    static constexpr std::size_t max_cookie = 2048;

    /// The empty reference, which names nothing.
    reference() = default;

    /// Reads the fields, ignoring white space around `text`. Needs no key, and so cannot tell a
    /// forgery. Gives nothing if `text` is not in a format that this version knows.
    [[nodiscard]] static std::optional<reference> parse(std::string_view text);

    explicit operator bool() const noexcept { return !text_.empty(); }

    [[nodiscard]] const std::string& text() const noexcept { return text_; }
    operator std::string_view() const noexcept { return text_; }

    /// Where its issuer wants the answer. May be empty.
    [[nodiscard]] const std::string& address() const noexcept { return address_; }
    /// The registered object that the answer is for.
    [[nodiscard]] const std::string& name() const noexcept { return name_; }
    [[nodiscard]] const std::string& cookie() const noexcept { return cookie_; }
    [[nodiscard]] std::chrono::system_clock::time_point expiry() const noexcept { return expiry_; }

    friend bool operator==(const reference& a, const reference& b) noexcept
    {
        return a.text_ == b.text_;
    }

    friend std::ostream& operator<<(std::ostream& out, const reference& printed);

private:
    friend class registry;

    /// The text of the fields, which the MAC follows.
    [[nodiscard]] std::string unsealed_text() const;

    std::string text_;
    std::string address_;
    std::string name_;
    std::string cookie_;
    std::chrono::system_clock::time_point expiry_;
    /// Which registry issued it, and which of that registry's references it is.
    std::uint64_t origin_ = 0;
    std::uint64_t serial_ = 0;
};

} // namespace act

template <>
struct fmt::formatter<act::reference> : fmt::formatter<fmt::string_view> {
    template <class Context>
    auto format(const act::reference& printed, Context& context) const
    {
        return formatter<fmt::string_view>::format(printed.text(), context);
    }
};

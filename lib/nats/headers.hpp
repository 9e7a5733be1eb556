#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace act::nats::detail {

namespace header {

inline constexpr std::string_view error = "Nats-Service-Error";
inline constexpr std::string_view error_code = "Nats-Service-Error-Code";
inline constexpr std::string_view error_kind = "Act-Error-Kind";

inline constexpr std::string_view trace = "Act-Trace";
inline constexpr std::string_view span = "Act-Span";

inline constexpr std::string_view publisher = "Act-Publisher";
inline constexpr std::string_view started = "Act-Started";
inline constexpr std::string_view sequence = "Act-Sequence";
inline constexpr std::string_view published = "Act-Published";
inline constexpr std::string_view type = "Act-Type";
inline constexpr std::string_view buffer_size = "Act-Buffer-Size";
inline constexpr std::string_view buffer_blocks = "Act-Buffer-Blocks";
inline constexpr std::string_view end = "Act-End";

} // namespace header

/// A view of a message's headers: names and values in turn, each ended by a null.
class header_list {
public:
    header_list() noexcept = default;
    explicit header_list(std::string_view packed) noexcept : packed_{packed} {}

    /// `value` must be as `header_text` gives it.
    static void add(std::string& packed, std::string_view name, std::string_view value);
    static void add(std::string& packed, std::string_view name, std::uint64_t value);

    [[nodiscard]] std::string_view packed() const noexcept { return packed_; }
    [[nodiscard]] bool empty() const noexcept { return packed_.empty(); }

    [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
    /// None unless the value is all digits.
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;

    /// What they take of a message's payload.
    [[nodiscard]] std::size_t size_on_wire() const noexcept;

    /// Calls `visit(name, value)`, with C strings.
    template <class Visit>
    void for_each(Visit visit) const
    {
        for (std::size_t name = 0; name != packed_.size();) {
            const std::size_t value = packed_.find('\0', name) + 1;
            visit(&packed_[name], &packed_[value]);
            name = packed_.find('\0', value) + 1;
        }
    }

private:
    std::string_view packed_;
};

/// The present, as headers give a time: in Unix nanoseconds.
[[nodiscard]] std::uint64_t header_time();

/// As much of `text` as a header carries: one line, short, with no space around it, and not empty.
[[nodiscard]] std::string header_text(std::string_view text);

} // namespace act::nats::detail

#pragma once

#include <act/core/error.hpp>
#include <act/core/options.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace act::detail {

/// The trace and span that an operation passes on to those that it causes.
struct trace_context {
    /// Both are zero outside a trace.
    std::uint64_t trace = 0;
    std::uint64_t span = 0;
    /// The upper half of a W3C trace id. Zero for a trace that began in this library.
    std::uint64_t trace_high = 0;
    /// The span belongs to another loop.
    bool remote = false;
    /// A peer asked for this work by a name that the program did not register. So the names of its
    /// descendants may also come from the peer, and are not trusted as metric labels.
    bool foreign = false;
    /// Those of W3C's `traceparent`, whose lowest bit says that the trace is sampled.
    std::uint8_t flags = 1;
};

/// A literal, and after it the start of some run-time text. The text is kept in place, so that no
/// name needs memory of its own or can take another's.
class operation_name {
public:
    static constexpr std::size_t max_text = 63;

    /// Longer text is cut, and ends in three dots.
    void assign(label literal, std::string_view text = {}) noexcept;

    [[nodiscard]] label literal() const noexcept { return literal_; }
    [[nodiscard]] std::string_view text() const noexcept { return {text_.data(), size_}; }

    void append_to(std::string& out) const;
    [[nodiscard]] std::string to_string() const;

private:
    label literal_;
    std::uint8_t size_ = 0;
    std::array<char, max_text> text_{};
};

/// What is noted of an operation that starts while its loop has an observer.
struct observation {
    time_point started;
    /// Orders operations that started at one time.
    std::uint64_t serial = 0;
    trace_context own;
    std::uint64_t parent_span = 0;
    bool parent_is_remote = false;
    /// Its span was given to another loop.
    bool exported = false;
    /// Its name is one of a set that the program fixed, as a literal is.
    bool has_fixed_name = false;
    /// If not zero, the outcome to record: its handler will pass this on in place of its own.
    errc failed_as{};
    operation_name name;

    /// The trace context for a child on another loop.
    [[nodiscard]] trace_context propagate() noexcept
    {
        exported = true;
        trace_context passed = own;
        passed.remote = true;
        return passed;
    }
};

} // namespace act::detail

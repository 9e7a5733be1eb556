#pragma once

#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/options.hpp>
#include <act/rpc/value.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace act::rpc {

/// Reads MessagePack values that follow one another in a stream, such as a file. It blocks.
///
/// Each value is held to a message's limits of bytes, items and nesting before anything is built.
class value_reader {
public:
    explicit value_reader(std::istream& input, const options& limits = {});

    /// The next value, which lasts until the next call, or nothing at a clean end of input.
    /// Throws `act::system_error`, naming the offset, if it is damaged, cut short or unreadable.
    [[nodiscard]] std::optional<value_view> next();

    /// Where the value that `next` last gave, or refused, starts.
    [[nodiscard]] std::uint64_t offset() const noexcept { return discarded_ + start_; }

private:
    [[nodiscard]] bool read_more();
    [[noreturn]] void refuse(errc kind, std::string_view cause) const;

    std::istream* input_;
    detail::scanner scanner_;
    std::string buffer_;
    std::uint64_t discarded_ = 0;
    /// The latest value's place in `buffer_`.
    std::size_t start_ = 0;
    std::size_t size_ = 0;
};

} // namespace act::rpc

// How an error is told to another process, in every protocol.
#pragma once

#include <act/core/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace act::rpc::detail {

/// The number of a kind on the wire, and the reverse. An unknown number is `errc::failed`.
[[nodiscard]] std::uint64_t number_of(errc kind) noexcept;
[[nodiscard]] errc kind_numbered(std::uint64_t number) noexcept;

/// An error's message as valid UTF-8, which that of another category need not be.
[[nodiscard]] std::string text_of(const act::error& error, std::size_t max_size = 64 << 10);

} // namespace act::rpc::detail

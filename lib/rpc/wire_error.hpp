// How an error is told to another process, in every protocol: a kind, a text and perhaps an annex.
#pragma once

#include <act/core/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace act::rpc::detail {

/// The number of a kind on the wire.
[[nodiscard]] std::uint64_t number_of(errc kind) noexcept;

/// An error's message as valid UTF-8, which that of another category need not be.
[[nodiscard]] std::string text_of(const act::error& error, std::size_t max_size = 64 << 10);

/// The error's own category, code and details, packed. Empty if the kind says it all.
[[nodiscard]] std::string annex_of(const act::error& error);

/// The error that a peer has sent. An unknown kind is `errc::failed`, and an annex that cannot be
/// read is ignored.
[[nodiscard]] act::error error_from_peer(std::uint64_t kind, std::string_view text,
                                         std::string_view annex);

} // namespace act::rpc::detail

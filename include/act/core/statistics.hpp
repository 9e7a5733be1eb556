#pragma once

#include <cstdint>

namespace act {

/// Counts since a demultiplexer or proactor was made.
struct statistics {
    std::uint64_t pending = 0;   ///< Started, and the final event not yet delivered.
    std::uint64_t started = 0;   ///< Includes starts that were refused.
    std::uint64_t finished = 0;  ///< With any outcome.
    std::uint64_t timed_out = 0; ///< Finished as `errc::timed_out`.
    std::uint64_t cancelled = 0; ///< Finished as `errc::cancelled`.
    std::uint64_t abandoned = 0; ///< Finished as `errc::abandoned`.
    std::uint64_t stale = 0;     ///< Completions refused as late, repeated, made up or mistyped.
    std::uint64_t shed = 0;      ///< Calls that a server on this loop refused as overloaded.
    /// The bytes that this loop's servers hold for their peers now.
    std::uint64_t bytes_in_use = 0;
};

} // namespace act

// How peers share a number of places, such as those for jobs or for subscriptions.
//
// The last eighth is a reserve for peers that hold few. So a peer that is alone gets nearly all of
// the limit, and each greedy one after it gets only a sixteenth of what is left.
#pragma once

#include <cstddef>

namespace act::rpc::detail {

[[nodiscard]] constexpr std::size_t reserve_of(std::size_t limit) noexcept
{
    return (limit / 8) + (limit % 8 != 0 ? 1 : 0);
}

/// Whether `held` is little enough for a peer to draw on a reserve of which `left` remains.
[[nodiscard]] constexpr bool is_modest(std::size_t held, std::size_t left) noexcept
{
    return held * 16 < left;
}

/// Whether a peer that has `held` of the `taken` places may have one more.
[[nodiscard]] constexpr bool is_within_share(std::size_t held, std::size_t taken,
                                             std::size_t limit) noexcept
{
    return taken < limit && (limit - taken > reserve_of(limit) || is_modest(held, limit - taken));
}

} // namespace act::rpc::detail

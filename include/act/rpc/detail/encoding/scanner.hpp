#pragma once

#include <act/channel/codec.hpp>
#include <act/rpc/detail/encoding/head.hpp>
#include <act/rpc/options.hpp>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace act::rpc::detail {

/// Finds where a MessagePack value ends, and holds it to its limits before anything is built.
///
/// msgpack-cxx's own unpacker allocates by the sizes that the input claims. This allocates by depth
/// alone, and goes on from where it stopped, so input that comes a byte at a time costs no more.
class scanner {
public:
    struct bounds {
        std::size_t bytes;
        std::size_t items;
        std::size_t depth;

        [[nodiscard]] static bounds of(const options& chosen) noexcept
        {
            return {chosen.channel.max_message, chosen.max_items, chosen.max_depth};
        }
    };

    explicit scanner(const bounds& limits) noexcept
        : limits_{limits}, few_items_{std::min({limits.items, limits.depth, most_skimmed})}
    {
    }

    /// Incomplete, invalid, or a `frame::message` with the size of the value that starts `input`.
    [[nodiscard]] frame scan(std::string_view input);

    [[nodiscard]] bool is_at_start() const noexcept { return stopped_at_.offset == 0; }

    /// Replaces the first `scan` of an array of `elements`, when the caller has already read
    /// `passed` of them, none a container. The others start at `offset`, which may be past the
    /// input.
    [[nodiscard]] frame scan_inside(std::string_view input, std::size_t offset,
                                    std::uint32_t elements, std::uint32_t passed);

    /// The usual case of `scan_inside`, inline: the size of an array that is whole, and has too few
    /// items to break a limit on their number or depth. Zero leaves the answer to `scan_inside`.
    [[nodiscard, gnu::always_inline]] std::size_t skim_inside(std::string_view input,
                                                              std::size_t offset,
                                                              std::uint32_t elements,
                                                              std::uint32_t passed) noexcept
    {
        std::uint64_t at = offset;
        std::uint64_t items = std::uint64_t{elements} + 1;
        std::uint64_t last_element = 0;
        for (std::uint32_t left = elements - passed; left != 0; --left) {
            last_element = at;
            for (std::uint64_t remaining = 1; remaining != 0; --remaining) {
                if (at >= input.size() || items > few_items_ ||
                    static_cast<unsigned char>(input[at]) == unused_marker) [[unlikely]] {
                    return 0;
                }
                // A head that is cut short takes `at` past the input.
                with_head(input.data() + at, input.size() - at,
                          [&](const head& found) __attribute__((always_inline)) {
                              at += found.size + found.payload;
                              remaining += found.children;
                              items += found.children;
                          });
            }
        }
        last_element_ = last_element;
        return at <= std::min(input.size(), limits_.bytes) ? at : 0;
    }

    /// Where the last element starts, in the container that was just found.
    [[nodiscard]] std::size_t last_element() const noexcept { return last_element_; }

    void reset() noexcept;

private:
    /// A longer message is walked twice, but only this far.
    static constexpr std::size_t most_skimmed = 32;

    struct progress {
        std::uint64_t offset = 0;
        std::uint64_t last_element = 0;
        std::uint64_t items = 1;
        /// Items still to come, at any depth.
        std::uint64_t remaining = 1;
        /// Open containers that end only when the whole value does.
        std::uint64_t open_to_the_end = 0;
    };

    [[nodiscard]] frame walk(std::string_view input, const progress& from);

    bounds limits_;
    std::size_t few_items_;
    progress stopped_at_;
    std::uint64_t last_element_ = 0;
    /// For each other open container, how many of the remaining items lie outside it.
    std::vector<std::uint64_t> remaining_outside_;
};

} // namespace act::rpc::detail

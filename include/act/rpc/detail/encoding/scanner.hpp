#pragma once

#include <act/channel/codec.hpp>
#include <act/rpc/options.hpp>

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

    explicit scanner(const bounds& limits) noexcept : limits_{limits} {}

    /// Incomplete, invalid, or a `frame::message` with the size of the value that starts `input`.
    [[nodiscard]] frame scan(std::string_view input);

    [[nodiscard]] bool is_at_start() const noexcept { return stopped_at_.offset == 0; }

    /// Replaces the first `scan` of an array of `elements`, when the caller has already read
    /// `passed` of them, none a container. The others start at `offset`, which may be past the
    /// input.
    [[nodiscard]] frame scan_inside(std::string_view input, std::size_t offset,
                                    std::uint32_t elements, std::uint32_t passed);

    /// Where the last element starts, in the container that was just found.
    [[nodiscard]] std::size_t last_element() const noexcept { return last_element_; }

    void reset() noexcept;

private:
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
    progress stopped_at_;
    std::uint64_t last_element_ = 0;
    /// For each other open container, how many of the remaining items lie outside it.
    std::vector<std::uint64_t> remaining_outside_;
};

} // namespace act::rpc::detail

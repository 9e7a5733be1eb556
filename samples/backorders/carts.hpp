// Shopping carts, made up or read from a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

struct cart_item {
    std::uint64_t quantity;
    std::uint64_t price_cents;
    bool backordered;
};

struct cart {
    std::string user;
    std::vector<cart_item> items;
};

/// The same seed gives the same carts, whose users are `user0`, `user1` and so on.
std::vector<cart> make_up_carts(std::size_t count, std::uint32_t seed);

/// Reads MessagePack values `[user, [[product, quantity, price_cents, backordered], ...]]`.
/// Throws, naming the offset, at the first that is damaged or is not a cart.
std::vector<cart> read_carts(const std::string& path);

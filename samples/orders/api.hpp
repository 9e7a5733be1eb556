// What the order service, its catalogue and their callers agree on.
#pragma once

#include <act/rpc.hpp>

#include <cstdint>
#include <string>

namespace orders {

struct order {
    std::int64_t id = 0;
    std::string item;
    int quantity = 0;
    std::int64_t cents = 0;
    MSGPACK_DEFINE_MAP(id, item, quantity, cents)
};

namespace api {
using act::rpc::method;
inline constexpr method<order(std::string, int)> place{"place"};
inline constexpr method<act::rpc::stream<order>()> history{"history"};
inline constexpr method<int(std::string)> price{"price", act::rpc::safe_to_repeat};
} // namespace api

} // namespace orders

#pragma once

#include "calls/scenario.hpp"

#include <msgpack.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace bench::calls {

struct order_line {
    std::string product;
    std::uint32_t quantity = 0;
    double price = 0;

    bool operator==(const order_line&) const = default;
    MSGPACK_DEFINE(product, quantity, price)
};

struct order {
    std::uint64_t id = 0;
    std::string customer;
    bool urgent = false;
    std::vector<order_line> lines;
    std::map<std::string, std::vector<std::int32_t>> readings;

    bool operator==(const order&) const = default;
    MSGPACK_DEFINE(id, customer, urgent, lines, readings)
};

order sample_order(const scenario& setup);

/// msgpack-cxx as a careful user calls it: the buffer and the zone are used again, and strings are
/// not copied into the zone.
class order_codec {
public:
    /// The bytes last until the next call.
    std::string_view encode(const order& plain);
    order decode(std::string_view bytes);

private:
    msgpack::sbuffer buffer_{0};
    std::unique_ptr<msgpack::zone> zone_;
};

} // namespace bench::calls

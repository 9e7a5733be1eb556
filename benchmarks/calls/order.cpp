#include "calls/order.hpp"

#include <cstddef>

namespace bench::calls {

order sample_order(const scenario& setup)
{
    constexpr std::size_t sensors = 10;
    order sample;
    sample.customer = "A. N. Other";
    for (std::size_t i = 0; i < setup.size; ++i) {
        const auto number = static_cast<std::uint32_t>(i);
        if (setup.content == content::nested) {
            sample.lines.push_back({"product " + std::to_string(i), number, number + 0.99});
        } else {
            sample.readings["sensor " + std::to_string(i % sensors)].push_back(
                static_cast<std::int32_t>(number * number % 100'000));
        }
    }
    return sample;
}

std::string_view order_codec::encode(const order& plain)
{
    buffer_.clear();
    msgpack::pack(buffer_, plain);
    return {buffer_.data(), buffer_.size()};
}

order order_codec::decode(std::string_view bytes)
{
    // One chunk holds the largest order here, so that clearing the zone frees nothing.
    constexpr std::size_t chunk_size = std::size_t{512} * 1024;
    if (!zone_) {
        zone_ = std::make_unique<msgpack::zone>(chunk_size);
    }
    zone_->clear();
    const auto in_place = [](msgpack::type::object_type, std::size_t, void*) { return true; };
    return msgpack::unpack(*zone_, bytes.data(), bytes.size(), in_place).as<order>();
}

} // namespace bench::calls

#include "carts.hpp"

#include <act/rpc/value_reader.hpp>

#include <cerrno>
#include <fstream>
#include <random>
#include <stdexcept>
#include <tuple>

namespace {

/// A user or a product may be of any type, such as a name or a number.
struct identifier {
    void msgpack_unpack(const msgpack::object& source)
    {
        text = source.type == msgpack::type::STR ? source.as<std::string>()
                                                 : act::rpc::value::of(source).to_string();
    }

    std::string text;
};

cart decode(act::rpc::value_view packed)
{
    using line = std::tuple<act::rpc::value, std::uint64_t, std::uint64_t, bool>;
    const auto [user, lines] = packed.as<std::tuple<identifier, std::vector<line>>>();
    cart decoded{user.text, {}};
    decoded.items.reserve(lines.size());
    for (const auto& [product, quantity, price_cents, backordered] : lines) {
        decoded.items.push_back({quantity, price_cents, backordered});
    }
    return decoded;
}

} // namespace

std::vector<cart> make_up_carts(std::size_t count, std::uint32_t seed)
{
    std::mt19937 random{seed};
    std::vector<cart> carts(count);
    for (std::size_t number = 0; cart & each : carts) {
        each.user = fmt::format("user{}", number++);
        each.items.resize(random() % 8);
        for (cart_item& line : each.items) {
            line = {.quantity = 1 + (random() % 5),
                    .price_cents = 99 + (random() % 20'000),
                    .backordered = random() % 10 == 0};
        }
    }
    return carts;
}

std::vector<cart> read_carts(const std::string& path)
{
    std::ifstream file{path, std::ios::binary};
    if (!file) {
        throw std::system_error{errno, std::generic_category(), "cannot open '" + path + "'"};
    }
    act::rpc::value_reader values{file};
    std::vector<cart> carts;
    try {
        while (const auto packed = values.next()) {
            carts.push_back(decode(*packed));
        }
    } catch (const msgpack::type_error&) {
        throw std::runtime_error{fmt::format(
            "{}: the value at offset {}: not a cart, [user, [[product, quantity, price_cents, "
            "backordered], ...]], with whole numbers that are not negative and a boolean",
            path, values.offset())};
    } catch (const act::asio_system_error& damage) {
        throw std::runtime_error{fmt::format("{}: {}", path, damage.what())};
    }
    return carts;
}

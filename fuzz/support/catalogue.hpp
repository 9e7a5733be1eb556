// A type with one of each thing that has a decoder, and what must hold of any bytes read as one.
#pragma once

#include <act/rpc/value.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace act::fuzz {

struct catalogue_entry {
    std::string name;
    std::int16_t count = 0;
    float weight = 0;
    std::array<char, 3> code{};
    std::optional<std::uint64_t> serial;
    MSGPACK_DEFINE(name, count, weight, code, serial)
};

struct catalogue {
    std::vector<catalogue_entry> entries;
    std::map<std::string, std::deque<std::int64_t>> series;
    std::tuple<bool, double, std::vector<unsigned char>> mixed;
    std::optional<std::set<std::uint8_t>> marks;
    std::optional<std::chrono::sys_time<std::chrono::nanoseconds>> changed;
    std::optional<std::shared_ptr<catalogue>> next;
    MSGPACK_DEFINE_MAP(entries, series, mixed, marks, changed, next)
};

/// What is read, packed again so that a NaN equals itself. Nothing if it is refused.
inline std::optional<rpc::value> read_by_act(rpc::value_view bytes)
{
    try {
        return rpc::value::of(bytes.as<catalogue>());
    } catch (const msgpack::type_error&) {
        return std::nullopt;
    }
}

/// Only for bytes that act has taken: msgpack-cxx reads past the end of some others.
inline std::optional<rpc::value> read_by_msgpack(std::string_view bytes)
{
    try {
        return rpc::value::of(msgpack::unpack(bytes.data(), bytes.size())->as<catalogue>());
    } catch (const msgpack::type_error&) {
        return std::nullopt;
    }
}

} // namespace act::fuzz

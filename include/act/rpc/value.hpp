#pragma once

#include <act/rpc/detail/reader.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <concepts>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::rpc {

/// A view of one valid MessagePack value, which is packed again byte for byte.
class value_view {
public:
    /// Nil.
    value_view() noexcept = default;

    /// `bytes` must be exactly one valid value. For bytes from outside, use `value::parse`.
    [[nodiscard]] static value_view trust(std::string_view bytes) noexcept
    {
        value_view trusted;
        trusted.bytes_ = bytes;
        return trusted;
    }

    [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

    /// Throws `msgpack::type_error` if the value does not fit `T`.
    template <class T>
    [[nodiscard]] T as() const;

    /// Much like JSON.
    [[nodiscard]] std::string to_string() const;

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
        out.pack_bin_body(bytes_.data(), static_cast<std::uint32_t>(bytes_.size()));
    }

private:
    std::string_view bytes_ = "\xc0";
};

/// A MessagePack value of any type, for methods and calls that do not know it beforehand.
class value {
public:
    /// Nil.
    value() = default;
    explicit value(value_view viewed) : bytes_{viewed.bytes()} {}

    template <class T>
    [[nodiscard]] static value of(const T& content)
    {
        byte_buffer packed;
        detail::pack_into(packed, content);
        return value{value_view::trust(packed.view())};
    }

    /// Throws `std::system_error` unless `bytes` are one valid value within the default limits.
    [[nodiscard]] static value parse(std::string_view bytes);

    [[nodiscard]] value_view view() const noexcept
    {
        return bytes_.empty() ? value_view{} : value_view::trust(bytes_);
    }

    [[nodiscard]] std::string_view bytes() const noexcept { return view().bytes(); }
    [[nodiscard]] std::string to_string() const { return view().to_string(); }

    template <class T>
    [[nodiscard]] T as() const
    {
        return view().as<T>();
    }

    friend bool operator==(const value& left, const value& right) noexcept
    {
        return left.bytes() == right.bytes();
    }

    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        view().msgpack_pack(out);
    }

    void msgpack_unpack(const msgpack::object& source) { *this = of(source); }

private:
    std::string bytes_;
};

namespace detail {

template <class T>
struct shape {
    static constexpr bool is_checked = false;
    static bool fits(const msgpack::object& /*source*/) noexcept { return true; }
};

/// msgpack-cxx takes `[1]` for the tuple `{1, 0}`, so the sizes of tuples are checked here.
template <class... Members>
struct shape<std::tuple<Members...>> {
    static constexpr bool is_checked = true;

    static bool fits(const msgpack::object& source) noexcept
    {
        if (source.type != msgpack::type::ARRAY || source.via.array.size != sizeof...(Members)) {
            return false;
        }
        [[maybe_unused]] const msgpack::object* next = source.via.array.ptr;
        return (shape<Members>::fits(*next++) && ...);
    }
};

template <class First, class Second>
struct shape<std::pair<First, Second>> : shape<std::tuple<std::remove_const_t<First>, Second>> {};

template <class T>
struct shape<std::optional<T>> {
    static constexpr bool is_checked = shape<T>::is_checked;

    static bool fits(const msgpack::object& source) noexcept
    {
        return source.is_nil() || shape<T>::fits(source);
    }
};

/// It also pads a `std::array` that is given too few elements.
template <std::ranges::range Range>
    requires(!std::same_as<std::ranges::range_value_t<Range>, Range>)
struct shape<Range> {
    using element = std::ranges::range_value_t<Range>;
    static constexpr bool has_fixed_size = requires { std::tuple_size<Range>::value; };
    static constexpr bool is_checked = has_fixed_size || shape<element>::is_checked;

    static bool fits([[maybe_unused]] const msgpack::object& source) noexcept
    {
        using enum msgpack::type::object_type;
        if constexpr (has_fixed_size) {
            const bool sized = source.type == ARRAY || source.type == STR || source.type == BIN;
            if (sized && source.via.array.size != std::tuple_size_v<Range>) {
                return false;
            }
        }
        if constexpr (requires { typename Range::mapped_type; }) {
            return source.type != MAP ||
                   std::ranges::all_of(
                       std::span{source.via.map.ptr, source.via.map.size},
                       [](const msgpack::object_kv& entry) {
                           return shape<typename Range::key_type>::fits(entry.key) &&
                                  shape<typename Range::mapped_type>::fits(entry.val);
                       });
        } else {
            return !shape<element>::is_checked || source.type != ARRAY ||
                   std::ranges::all_of(std::span{source.via.array.ptr, source.via.array.size},
                                       &shape<element>::fits);
        }
    }
};

template <class T>
concept readable = std::same_as<T, value_view> || unpackable<T>;

/// Gives one short compile error unless `read_as` takes a `T`.
template <class T>
constexpr void require_readable()
{
    if constexpr (!readable<T>) {
        refuse_to_serialise<obstacle<unpacking, T>>();
    }
}

/// Reads the next value as a `T`, or throws `msgpack::type_error`.
template <class T>
T read_as(reader& in, [[maybe_unused]] arena& memory)
{
    if constexpr (std::same_as<T, value> || std::same_as<T, value_view>) {
        return T{value_view::trust(in.skip())};
    } else if constexpr (!unpackable<T>) {
        require_readable<T>();
        throw msgpack::type_error{};
    } else {
        const msgpack::object source = in.object(memory);
        if (!shape<T>::fits(source)) {
            throw msgpack::type_error{};
        }
        return source.as<T>();
    }
}

} // namespace detail

template <class T>
T value_view::as() const
{
    static_assert(!std::same_as<T, msgpack::object>, "it would dangle: keep an act::rpc::value");
    detail::reader in{bytes_};
    detail::arena memory;
    return detail::read_as<T>(in, memory);
}

} // namespace act::rpc

template <>
struct fmt::formatter<act::rpc::value> : fmt::formatter<fmt::string_view> {
    template <class Context>
    auto format(const act::rpc::value& shown, Context& context) const
    {
        return formatter<fmt::string_view>::format(shown.to_string(), context);
    }
};

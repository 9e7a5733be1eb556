#pragma once

#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/detail/encoding/struct_decoder.hpp>
#include <act/rpc/detail/encoding/views.hpp>

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>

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

    /// Throws `msgpack::type_error`, whose `what()` names the field, if the value does not fit `T`.
    /// A view in the result is of these bytes.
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

    /// Throws `act::system_error` unless `bytes` are one valid value within the default limits.
    [[nodiscard]] static value parse(std::string_view bytes);

    [[nodiscard]] value_view view() const noexcept
    {
        return bytes_.empty() ? value_view{} : value_view::trust(bytes_);
    }

    [[nodiscard]] std::string_view bytes() const noexcept { return view().bytes(); }
    [[nodiscard]] std::string to_string() const { return view().to_string(); }

    template <class T>
    [[nodiscard]] T as() const&
    {
        return view().as<T>();
    }

    template <class T>
    [[nodiscard]] T as() const&&
    {
        detail::enforce<detail::not_into_temporary, T>();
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
concept readable = std::same_as<T, value_view> || unpackable<T>;

/// Gives one short compile error unless `read_as` takes a `T`.
template <class T>
constexpr void require_readable()
{
    if constexpr (!readable<T>) {
        refuse_to_serialise<obstacle<unpacking, T>>();
    }
}

/// The same for a result, an item or a message, which is used after its bytes are gone.
template <class T>
constexpr void require_receivable()
{
    require_readable<T>();
    if constexpr (readable<T>) {
        require_owned<T>();
    }
}

/// The same for a value that is packed some time after it was given.
template <class T>
constexpr void require_packable_later()
{
    require_packable<T>();
    if constexpr (packable<T>) {
        require_owned<T>();
    }
}

template <class T>
    requires std::same_as<T, value> || std::same_as<T, value_view>
struct decoder<T> {
    static T make(reader& in, arena& /*memory*/) { return T{value_view::trust(in.skip())}; }
};

/// Reads the next value as a `T`, or throws `mismatch`.
template <class T>
T read_as([[maybe_unused]] reader& in, [[maybe_unused]] arena& memory)
{
    if constexpr (readable<T>) {
        memory.begin_value(in.position());
        return decode<std::remove_const_t<T>>(in, memory);
    } else {
        require_readable<T>();
        throw msgpack::type_error{};
    }
}

} // namespace detail

template <class T>
T value_view::as() const
{
    detail::enforce<detail::no_object_tree, T>();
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

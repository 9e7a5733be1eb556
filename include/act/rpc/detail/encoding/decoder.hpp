#pragma once

// Reads a typed value straight from bytes that a scanner has accepted, or throws `mismatch`.
// This is the choice of a decoder; the decoders are in scalar_decoders.hpp and its neighbours.

#include <act/rpc/detail/encoding/mismatch.hpp>
#include <act/rpc/detail/encoding/reader.hpp>

#include <concepts>
#include <type_traits>
#include <typeinfo>

namespace act::rpc::detail {

/// The program has an adaptor of its own for `T`, which comes before any decoder.
template <class T>
concept has_own_adaptor =
    unpacking::has_custom_adaptor<T> ||
    (msgpack::has_as<T>::value &&
     !std::derived_from<msgpack::adaptor::as<T>, msgpack::v1::adaptor::as<T>>);

/// Gives `T`'s msgpack adaptor an object tree.
template <class T>
struct adaptor_decoder {
    static T make(reader& in, arena& memory)
        requires(msgpack::has_as<T>::value)
    {
        return adapt(in, memory, [](const msgpack::object& source) { return source.as<T>(); });
    }

    static void read(reader& in, arena& memory, T& target)
        requires(!msgpack::has_as<T>::value)
    {
        adapt(in, memory, [&target](const msgpack::object& source) {
            msgpack::adaptor::convert<T>{}(source, target);
        });
    }

private:
    template <class Adaptor>
    [[gnu::noinline]] static auto adapt(reader& in, arena& memory, Adaptor adaptor)
    {
        const char* const start = in.position();
        try {
            return adaptor(in.object(memory));
        } catch (const mismatch&) {
            throw;
        } catch (const std::bad_cast&) {
            if constexpr (std::is_enum_v<T>) {
                explain_enum(start);
            }
            throw_refused_by_adaptor(start);
        }
    }

    /// An adaptor that accepts 0 is taken to be `MSGPACK_ADD_ENUM`'s, and gets an integer's error.
    static void explain_enum(const char* found);
};

/// Has `T make(reader&, arena&)`, or `void read(reader&, arena&, T&)`, or both.
template <class T>
struct decoder : adaptor_decoder<T> {};

template <class T>
using decoder_of = std::conditional_t<has_own_adaptor<T>, adaptor_decoder<T>, decoder<T>>;

template <class T>
concept read_in_place =
    requires(reader& in, arena& memory, T& target) { decoder_of<T>::read(in, memory, target); };

// NOLINTBEGIN(misc-no-recursion): the scanner has bounded the depth.

/// Replaces what `target` holds.
template <class T>
[[gnu::always_inline]] inline void decode_into(reader& in, arena& memory, T& target)
{
    if constexpr (read_in_place<T>) {
        decoder_of<T>::read(in, memory, target);
    } else {
        target = decoder_of<T>::make(in, memory);
    }
}

template <class T>
[[nodiscard]] T decode(reader& in, arena& memory)
{
    if constexpr (requires { decoder_of<T>::make(in, memory); }) {
        return decoder_of<T>::make(in, memory);
    } else {
        T target = T();
        decoder_of<T>::read(in, memory, target);
        return target;
    }
}

// NOLINTEND(misc-no-recursion)

template <class T>
void adaptor_decoder<T>::explain_enum(const char* found)
{
    if constexpr (!msgpack::has_as<T>::value && packable<std::underlying_type_t<T>>) {
        try {
            T zero{};
            msgpack::adaptor::convert<T>{}(msgpack::object{0}, zero);
        } catch (const std::exception&) {
            return;
        }
        reader in{found};
        arena unused;
        static_cast<void>(decode<std::underlying_type_t<T>>(in, unused));
    }
}

} // namespace act::rpc::detail

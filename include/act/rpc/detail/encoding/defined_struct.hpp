#pragma once

// Finds the members of a struct that has MSGPACK_DEFINE, MSGPACK_DEFINE_ARRAY or
// MSGPACK_DEFINE_MAP. Its `msgpack_pack` is a template that hands each member, private or not, to
// whatever it is given as a packer. So a visitor poses as one.

#include <msgpack.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace act::rpc::detail {

struct no_output {
    // NOLINTNEXTLINE(readability-convert-member-functions-to-static): a packer needs a member.
    void write(const char* /*bytes*/, std::size_t /*count*/) noexcept {}
};

/// The base of a visitor. It is a whole packer, so that a `msgpack_pack` written by hand compiles.
class member_visitor : public msgpack::packer<no_output> {
public:
    member_visitor() : packer{nowhere} {}

private:
    static inline no_output nowhere;
};

/// Whether a visitor's `pack_array` or `pack_map`, called from `file`, was called for a macro.
inline bool is_called_by_macro(std::string_view file) noexcept
{
    return file.ends_with("_define_array.hpp") || file.ends_with("_define_map.hpp");
}

/// Only for `decltype`.
template <class Owner>
std::type_identity<Owner> owner_of(void (Owner::*)(const msgpack::object&));

/// One class declares all three functions, just as the macros do.
template <class T, class Owner>
concept defined_in = requires {
    {
        &T::template msgpack_pack<member_visitor>
    } -> std::same_as<void (Owner::*)(member_visitor&) const>;
    {
        &T::template msgpack_object<member_visitor>
    } -> std::same_as<void (Owner::*)(member_visitor*, msgpack::zone&) const>;
};

template <class T>
concept defined_struct = defined_in<T, typename decltype(owner_of(&T::msgpack_unpack))::type>;

} // namespace act::rpc::detail

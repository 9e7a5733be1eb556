#include "rpc/error_kinds.hpp"

#include "core/utf8.hpp"

#include <algorithm>
#include <array>

namespace act::rpc::detail {
namespace {

/// The kinds by their number on the wire, from one. The list only ever grows at its end.
constexpr std::array wire_kinds{
    errc::timed_out,      errc::cancelled,      errc::abandoned,     errc::shut_down,
    errc::overloaded,     errc::disconnected,   errc::failed,        errc::unsupported,
    errc::unknown_method, errc::bad_arguments,  errc::bad_result,    errc::malformed,
    errc::too_large,      errc::too_deep,       errc::bad_reference, errc::expired,
    errc::replayed,       errc::unknown_object, errc::no_responders};

} // namespace

std::uint64_t number_of(errc kind) noexcept
{
    return static_cast<std::uint64_t>(std::ranges::find(wire_kinds, kind) - wire_kinds.begin() + 1);
}

errc kind_numbered(std::uint64_t number) noexcept
{
    return number - 1 < wire_kinds.size() ? wire_kinds[number - 1] : errc::failed;
}

std::string text_of(const act::error& error, std::size_t max_size)
{
    return act::detail::valid_utf8(error.message(), max_size);
}

} // namespace act::rpc::detail

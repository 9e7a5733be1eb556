#include "rpc/wire_error.hpp"

#include "core/error_registry.hpp"
#include "core/utf8.hpp"
#include "rpc/refusals.hpp"

#include <act/rpc/errors.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

namespace act::rpc {
namespace {

/// The kinds by their number on the wire, from one. The list only ever grows at its end.
constexpr std::array wire_kinds{errc::timed_out,
                                errc::cancelled,
                                errc::abandoned,
                                errc::shut_down,
                                errc::overloaded,
                                errc::disconnected,
                                errc::failed,
                                errc::unsupported,
                                errc::unknown_method,
                                errc::bad_arguments,
                                errc::bad_result,
                                errc::malformed,
                                errc::too_large,
                                errc::too_deep,
                                errc::bad_reference,
                                errc::expired,
                                errc::replayed,
                                errc::unknown_object,
                                errc::no_responders,
                                errc::not_found,
                                errc::already_exists,
                                errc::permission_denied,
                                errc::unauthenticated,
                                errc::failed_precondition,
                                errc::aborted,
                                errc::out_of_range,
                                errc::resource_exhausted,
                                errc::data_loss};

/// The name of the category, which is empty for this library's; the code; and the details.
using annex_fields = std::tuple<std::string, int, value>;

constexpr std::size_t max_annex = max_details + 1024;

std::optional<annex_fields> read_annex(std::string_view annex)
{
    if (annex.empty() || annex.size() > max_annex) {
        return std::nullopt;
    }
    try {
        return value::parse(annex).as<annex_fields>();
    } catch (const system_error&) {
        return std::nullopt;
    } catch (const msgpack::type_error&) {
        return std::nullopt;
    }
}

bool has_own_category(const act::error& error) noexcept
{
    return error && error != kind_of(error);
}

annex_fields fields_of(const act::error& error)
{
    if (std::optional<annex_fields> kept = read_annex(error.annex())) {
        return std::move(*kept);
    }
    return has_own_category(error) ? annex_fields{error.category().name(), error.value(), value{}}
                                   : annex_fields{};
}

} // namespace

system_error with_details(const act::error& error, const value& details)
{
    if (details.bytes().size() > max_details) {
        throw explain(errc::too_large,
                      fmt::format("the details of an error take {} bytes, and the limit is {}",
                                  details.bytes().size(), max_details));
    }
    annex_fields fields = fields_of(error);
    std::get<value>(fields) = details;
    return system_error{error.with_annex(value::of(fields).bytes())};
}

value details_of(const act::error& error)
{
    return std::get<value>(fields_of(error));
}

bool did_not_run(const act::error& error)
{
    return detail::is_overload_refusal(error) || detail::is_draining_refusal(error);
}

std::uint64_t detail::number_of(errc kind) noexcept
{
    const errc sent = kind == errc::dependency_down ? errc::disconnected : kind;
    return static_cast<std::uint64_t>(std::ranges::find(wire_kinds, sent) - wire_kinds.begin() + 1);
}

std::string detail::text_of(const act::error& error, std::size_t max_size)
{
    return act::detail::valid_utf8(error.message(), max_size);
}

std::string detail::annex_of(const act::error& error)
{
    // One that came from a peer goes on as it is, so a gateway need not know the category.
    return !error.annex().empty() || !has_own_category(error)
               ? std::string{error.annex()}
               : std::string{value::of(fields_of(error)).bytes()};
}

act::error detail::error_from_peer(std::uint64_t kind, std::string_view text,
                                   std::string_view annex)
{
    const errc sent = kind - 1 < wire_kinds.size() ? wire_kinds[kind - 1] : errc::failed;
    // A peer that answers is not down itself, so it speaks of something that it needs.
    const errc meant =
        sent == errc::disconnected || sent == errc::no_responders ? errc::dependency_down : sent;
    const std::optional<annex_fields> fields = read_annex(annex);
    if (!fields) {
        return text == act::error{sent}.message() ? act::error{meant} : act::error{meant, text};
    }
    const auto& [name, code, details] = *fields;
    const std::error_category* const own = code != 0 ? act::detail::find_category(name) : nullptr;
    return act::error{own != nullptr ? std::error_code{code, *own} : meant, text}.with_annex(annex);
}

} // namespace act::rpc

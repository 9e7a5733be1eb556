#include "inspect/names.hpp"

namespace act::detail {

std::string_view name_of(errc outcome) noexcept
{
    switch (outcome) {
    case errc::timed_out:
        return "timed_out";
    case errc::cancelled:
        return "cancelled";
    case errc::abandoned:
        return "abandoned";
    case errc::shut_down:
        return "shut_down";
    case errc::overloaded:
        return "overloaded";
    case errc::disconnected:
        return "disconnected";
    case errc::failed:
        return "failed";
    case errc::unsupported:
        return "unsupported";
    case errc::unknown_method:
        return "unknown_method";
    case errc::bad_arguments:
        return "bad_arguments";
    case errc::bad_result:
        return "bad_result";
    case errc::malformed:
        return "malformed";
    case errc::too_large:
        return "too_large";
    case errc::too_deep:
        return "too_deep";
    case errc::bad_reference:
        return "bad_reference";
    case errc::expired:
        return "expired";
    case errc::replayed:
        return "replayed";
    case errc::unknown_object:
        return "unknown_object";
    case errc::no_responders:
        return "no_responders";
    }
    return "ok";
}

std::string_view name_of(token_kind kind) noexcept
{
    if (kind == token_kind::index) {
        return "index";
    }
    return kind == token_kind::pointer ? "pointer" : "reference";
}

} // namespace act::detail

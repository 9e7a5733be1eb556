#include "nats/service_error.hpp"

#include "reference/base64url.hpp"
#include "rpc/wire_error.hpp"

#include <act/rpc/value.hpp>

#include <exception>

namespace act::nats::detail {
namespace {

constexpr std::string_view error_header = "Nats-Service-Error";
constexpr std::string_view code_header = "Nats-Service-Error-Code";
constexpr std::string_view kind_header = "Act-Error-Kind";
constexpr std::string_view annex_header = "Act-Error-Annex";

/// Services use HTTP's numbers.
std::uint64_t status_for(errc kind) noexcept
{
    switch (kind) {
    case errc::bad_arguments:
    case errc::malformed:
    case errc::too_deep:
    case errc::failed_precondition:
    case errc::out_of_range:
        return 400;
    case errc::unauthenticated:
        return 401;
    case errc::permission_denied:
    case errc::bad_reference:
    case errc::expired:
    case errc::replayed:
        return 403;
    case errc::unknown_method:
    case errc::unknown_object:
    case errc::not_found:
        return 404;
    case errc::already_exists:
    case errc::aborted:
        return 409;
    case errc::too_large:
        return 413;
    case errc::resource_exhausted:
        return 429;
    case errc::unsupported:
        return 501;
    case errc::disconnected:
    case errc::no_responders:
    case errc::dependency_down:
        return 502;
    case errc::overloaded:
    case errc::shut_down:
        return 503;
    case errc::timed_out:
        return 504;
    default:
        return 500;
    }
}

} // namespace

service_error::service_error(act::error error)
{
    const std::string text = rpc::detail::text_of(error);
    const std::string line = header_text(text);
    header_lines::add(headers, error_header, line);
    header_lines::add(headers, code_header, status_for(kind_of(error)));
    header_lines::add(headers, kind_header, rpc::detail::number_of(kind_of(error)));
    if (const std::string annex = rpc::detail::annex_of(error); !annex.empty()) {
        std::string encoded;
        act::detail::append_base64url(encoded, annex);
        header_lines::add(headers, annex_header, encoded);
    }
    if (line != text) {
        body = rpc::value::of(text).bytes();
    }
}

act::error service_error::in(const message& reply)
{
    const auto line = reply.headers.find(error_header);
    const auto status = reply.headers.find(code_header);
    if (!line && !status) {
        return {};
    }
    const auto number = reply.headers.number(kind_header);
    if (!number) {
        return explain(errc::failed, fmt::format("{} (code {})", line.value_or("failed"),
                                                 status.value_or("none")));
    }
    const auto annex = act::detail::from_base64url(reply.headers.find(annex_header).value_or(""));
    try {
        const std::string text = reply.data.empty()
                                     ? std::string{line.value_or("")}
                                     : rpc::value::parse(reply.data).as<std::string>();
        return rpc::detail::error_from_peer(*number, text, annex.value_or(""));
    } catch (const std::exception&) {
        return explain(errc::bad_result, "the body of an error is not a string");
    }
}

} // namespace act::nats::detail

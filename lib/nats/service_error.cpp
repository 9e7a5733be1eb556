#include "nats/service_error.hpp"

#include "rpc/error_kinds.hpp"

#include <act/rpc/value.hpp>

#include <exception>

namespace act::nats::detail {
namespace {

constexpr std::string_view error_header = "Nats-Service-Error";
constexpr std::string_view code_header = "Nats-Service-Error-Code";
constexpr std::string_view kind_header = "Act-Error-Kind";

/// Services use HTTP's numbers.
std::uint64_t status_for(errc kind) noexcept
{
    switch (kind) {
    case errc::bad_arguments:
    case errc::malformed:
    case errc::too_deep:
        return 400;
    case errc::bad_reference:
    case errc::expired:
    case errc::replayed:
        return 403;
    case errc::unknown_method:
    case errc::unknown_object:
        return 404;
    case errc::too_large:
        return 413;
    case errc::unsupported:
        return 501;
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
    const errc kind = rpc::detail::kind_numbered(*number);
    try {
        return explain(kind, reply.data.empty() ? std::string{line.value_or("")}
                                                : rpc::value::parse(reply.data).as<std::string>());
    } catch (const std::exception&) {
        return explain(errc::bad_result, "the body of an error is not a string");
    }
}

} // namespace act::nats::detail

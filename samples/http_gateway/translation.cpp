#include "translation.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace sample::web {
namespace {

using nlohmann::json;

/// Encoding a value recurses, so a client could otherwise overflow the stack.
constexpr int max_depth = 64;

bool is_deeper_than(const json& value, int levels)
{
    return value.is_structured() &&
           (levels == 0 || std::any_of(value.begin(), value.end(), [&](const json& element) {
                return is_deeper_than(element, levels - 1);
            }));
}

std::string method_of(std::string_view target)
{
    if (target.size() < 2 || target.front() != '/' || target.find_first_of("?%#") != target.npos) {
        throw refusal{http::status::bad_request,
                      "the path must be /METHOD, with no query and no escapes"};
    }
    // All clients share one connection to the back end, so none may send the protocol's own calls.
    if (target.starts_with("/act.")) {
        throw refusal{http::status::not_found, "names that start with 'act.' are reserved"};
    }
    return std::string{target.substr(1)};
}

act::rpc::value params_of(const std::string& body)
{
    if (body.find('\0') != std::string::npos) { // The parser would take it for the end.
        throw refusal{http::status::bad_request, "the body is not valid JSON: it has a null byte"};
    }
    json params;
    try {
        params = body.empty() ? json::array() : json::parse(body);
    } catch (const json::parse_error& error) {
        throw refusal{http::status::bad_request,
                      fmt::format("the body is not valid JSON, at byte {}", error.byte)};
    } catch (const json::out_of_range&) {
        throw refusal{http::status::bad_request, "the body has a number that is too large"};
    }
    if (!params.is_array()) {
        throw refusal{http::status::bad_request, "the body must be a JSON array of arguments"};
    }
    if (is_deeper_than(params, max_depth)) {
        throw refusal{http::status::bad_request,
                      fmt::format("the body is nested more than {} deep", max_depth)};
    }
    std::string packed;
    json::to_msgpack(params, packed);
    return act::rpc::value::parse(packed);
}

std::chrono::milliseconds timeout_of(std::string_view header)
{
    std::chrono::milliseconds::rep count = 0;
    const char* const end = header.data() + header.size();
    const auto [stop, error] = std::from_chars(header.begin(), end, count);
    if (error != std::errc{} || stop != end || count < 1 || count > longest_timeout.count()) {
        throw refusal{
            http::status::bad_request,
            fmt::format("X-Timeout-Ms takes a number from 1 to {}", longest_timeout.count())};
    }
    return std::chrono::milliseconds{count};
}

http::status status_of(const act::error& error)
{
    using enum act::errc;
    switch (act::kind_of(error)) {
    case bad_arguments:
    case failed_precondition:
    case out_of_range:
        return http::status::bad_request;
    case unauthenticated:
        return http::status::unauthorized;
    case permission_denied:
    case bad_reference:
        return http::status::forbidden;
    case unknown_method:
    case unknown_object:
    case not_found:
        return http::status::not_found;
    case already_exists:
    case aborted:
        return http::status::conflict;
    case resource_exhausted:
        return http::status::too_many_requests;
    case expired:
    case replayed:
        return http::status::gone;
    case failed:
    case abandoned:
    case data_loss:
        return http::status::internal_server_error;
    case unsupported:
        return http::status::not_implemented;
    case overloaded:
    case shut_down:
        return http::status::service_unavailable;
    case timed_out:
        return http::status::gateway_timeout;
    default:
        return http::status::bad_gateway;
    }
}

response json_response(http::status status, const json& body)
{
    response made{status, 11};
    made.set(http::field::content_type, "application/json");
    // MessagePack's strings need not be valid UTF-8, but JSON's must.
    made.body() = body.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
    made.prepare_payload();
    return made;
}

} // namespace

call to_call(const request& given, std::chrono::milliseconds default_timeout)
{
    if (given.method() != http::verb::post) {
        throw refusal{http::status::method_not_allowed, "use POST /METHOD, with a JSON array"};
    }
    const auto timeout = given.find("X-Timeout-Ms");
    return {method_of(given.target()), params_of(given.body()),
            timeout != given.end() ? timeout_of(timeout->value()) : default_timeout};
}

response to_response(const act::error& error, const act::rpc::value& result)
{
    if (error) {
        return error_response(status_of(error), error.message());
    }
    try {
        // What JSON lacks either throws here, or does not come back from its text as it was.
        const json converted = json::from_msgpack(result.bytes());
        if (json::parse(converted.dump()) == converted) {
            return json_response(http::status::ok, converted);
        }
    } catch (const json::exception&) { // NOLINT(bugprone-empty-catch): it is reported below.
    }
    return error_response(http::status::bad_gateway,
                          "the result has no JSON form: it has binary data, a time, a number that "
                          "is not finite, invalid UTF-8, or a map whose keys are not strings");
}

response error_response(http::status status, std::string_view text)
{
    response made = json_response(status, {{"error", text}});
    if (status == http::status::method_not_allowed) {
        made.set(http::field::allow, "POST");
    }
    return made;
}

} // namespace sample::web

// Between HTTP with JSON and a call. There is no I/O here.
#pragma once

#include <act/core/error.hpp>
#include <act/rpc/value.hpp>

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sample::web {

namespace http = boost::beast::http;

using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

inline constexpr std::chrono::milliseconds longest_timeout = std::chrono::hours{1};

struct call {
    std::string method;
    act::rpc::value params;
    std::chrono::milliseconds timeout;
};

/// Thrown for a request that is answered without a call.
struct refusal : std::runtime_error {
    refusal(http::status with, const std::string& why) : std::runtime_error{why}, status{with} {}

    http::status status;
};

/// Reads `POST /METHOD`, its JSON array and its `X-Timeout-Ms`. Throws a `refusal`.
[[nodiscard]] call to_call(const request& given, std::chrono::milliseconds default_timeout);

/// The result as JSON, or else the status and text of the error.
[[nodiscard]] response to_response(const act::error& error, const act::rpc::value& result);

/// A response whose body is `{"error": text}`.
[[nodiscard]] response error_response(http::status status, std::string_view text);

} // namespace sample::web

#include "grpc/trailers.hpp"

#include "channel/percent_decode.hpp"
#include "grpc/framing.hpp"
#include "rpc/wire_error.hpp"

#include <act/rpc/errors.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace act::grpc {
namespace {

/// gRPC's clients refuse trailers of over 8 KiB, and an escape takes three bytes.
constexpr std::size_t longest_message = 2048;

/// What each code means, by its number.
constexpr std::array kind_of_status{errc{},
                                    errc::cancelled,
                                    errc::failed,
                                    errc::bad_arguments,
                                    errc::timed_out,
                                    errc::not_found,
                                    errc::already_exists,
                                    errc::permission_denied,
                                    errc::resource_exhausted,
                                    errc::failed_precondition,
                                    errc::aborted,
                                    errc::out_of_range,
                                    errc::unknown_method,
                                    errc::failed,
                                    errc::dependency_down,
                                    errc::data_loss,
                                    errc::unauthenticated};

/// `internal` is the one code that has no kind of its own, so this tells it from `unknown`.
class status_category final : public std::error_category {
public:
    [[nodiscard]] const char* name() const noexcept override { return "grpc"; }
    [[nodiscard]] std::string message(int /*code*/) const override { return "internal error"; }
};

std::error_code internal_code()
{
    static const status_category category;
    [[maybe_unused]] static const bool is_registered = (register_error_category(category), true);
    return {static_cast<int>(status::internal), category};
}

} // namespace

status status_of(const act::error& error)
{
    if (!error || error.code() == internal_code()) {
        return error ? status::internal : status::ok;
    }
    switch (const errc kind = kind_of(error)) {
    case errc::abandoned:
    case errc::bad_result:
    case errc::malformed:
    case errc::too_deep:
        return status::internal;
    case errc::shut_down:
    case errc::disconnected:
    case errc::no_responders:
        return status::unavailable;
    case errc::overloaded:
    case errc::too_large:
        return status::resource_exhausted;
    case errc::unsupported:
        return status::unimplemented;
    case errc::bad_reference:
    case errc::expired:
    case errc::replayed:
        return status::permission_denied;
    case errc::unknown_object:
        return status::not_found;
    default:
        return static_cast<status>(std::ranges::find(kind_of_status, kind) -
                                   kind_of_status.begin());
    }
}

system_error explain(status code, std::string_view message)
{
    const auto number = static_cast<std::size_t>(code);
    if (code == status::internal) {
        return act::explain(internal_code(), message);
    }
    const bool is_failure = number != 0 && number < kind_of_status.size();
    return act::explain(is_failure ? kind_of_status[number] : errc::failed, message);
}

namespace detail {

void add_status(header_list& trailers, const act::error& outcome, std::size_t room)
{
    if (!outcome) [[likely]] {
        trailers.add_literal("grpc-status", "0");
        return;
    }
    const auto code = static_cast<std::size_t>(status_of(outcome));
    trailers.add("grpc-status", fmt::to_string(code));
    std::string text = percent_encode(rpc::detail::text_of(outcome, longest_message));
    auto add_if_it_fits = [&, left = room - std::min(room, text.size())](
                              std::string_view name, std::string_view bytes) mutable {
        if (std::string digits = to_base64(bytes); digits.size() <= left) {
            left -= digits.size();
            trailers.add(name, std::move(digits));
        }
    };
    trailers.add("grpc-message", std::move(text));

    // gRPC for Go takes details that are not a `google.rpc.Status` of this code for an internal
    // error.
    const rpc::value details = rpc::details_of(outcome);
    rpc::detail::reader in{details.bytes()};
    const std::optional<message_bytes> message = read_value(in);
    const bool is_status =
        message && message->bytes.starts_with(std::string{'\x08', static_cast<char>(code)});
    if (is_status) {
        add_if_it_fits("grpc-status-details-bin", message->bytes);
    }

    // The rest is for an act client, which knows more kinds than gRPC does.
    const errc kind = kind_of(outcome);
    const bool has_own_code = outcome != kind && outcome.code() != internal_code();
    const bool needs_annex = has_own_code || (!is_status && details != rpc::value{});
    if (needs_annex || kind != kind_of_status.at(code)) {
        trailers.add("act-error-kind", fmt::to_string(rpc::detail::number_of(kind)));
    }
    if (needs_annex) {
        add_if_it_fits("act-error-annex-bin", rpc::detail::annex_of(outcome));
    }
}

bool received_status::take(std::string_view name, std::string_view value)
{
    if (name == "grpc-status") {
        code_ = value == "0"
                    ? 0
                    : read_decimal(value).value_or(static_cast<std::uint32_t>(status::unknown));
    } else if (name == "grpc-message") {
        message_ = act::detail::percent_decode(value);
    } else if (name == "grpc-status-details-bin") {
        details_ = from_base64(value).value_or("");
    } else if (name == "act-error-kind") {
        kind_ = read_decimal(value);
    } else if (name == "act-error-annex-bin") {
        annex_ = from_base64(value).value_or("");
    } else {
        return false;
    }
    return true;
}

act::error received_status::to_error() const
{
    const std::uint32_t number = code_.value_or(0);
    const status code =
        number < kind_of_status.size() ? static_cast<status>(number) : status::unknown;
    act::error error = kind_ ? rpc::detail::error_from_peer(*kind_, message_, annex_)
                             : act::error{explain(code, message_)};
    if (kind_ && code == status::internal && error == errc::failed) { // It came with details.
        error = act::error{explain(code, message_)}.with_annex(annex_);
    }
    if (!annex_.empty() || details_.empty() || details_.size() + prefix_size > rpc::max_details) {
        return error;
    }
    const msgpack::type::raw_ref bytes{details_.data(),
                                       static_cast<std::uint32_t>(details_.size())};
    return rpc::with_details(error, rpc::value::of(bytes));
}

act::error error_of_http_status(std::uint32_t http_status)
{
    const std::string text =
        fmt::format("the server answered with HTTP status {}, and not as gRPC does", http_status);
    switch (http_status) {
    case 400:
        return explain(status::internal, text);
    case 401:
        return explain(status::unauthenticated, text);
    case 403:
        return explain(status::permission_denied, text);
    case 404:
        return explain(status::unimplemented, text);
    case 429:
    case 502:
    case 503:
    case 504:
        return explain(status::unavailable, text);
    default:
        return explain(status::unknown, text);
    }
}

act::error error_of_reset(std::uint32_t http2_code)
{
    const status code = http2_code == NGHTTP2_CANCEL                ? status::cancelled
                        : http2_code == NGHTTP2_REFUSED_STREAM      ? status::unavailable
                        : http2_code == NGHTTP2_ENHANCE_YOUR_CALM   ? status::resource_exhausted
                        : http2_code == NGHTTP2_INADEQUATE_SECURITY ? status::permission_denied
                                                                    : status::internal;
    return explain(code,
                   fmt::format("the call was reset with {}", nghttp2_http2_strerror(http2_code)));
}

} // namespace detail
} // namespace act::grpc

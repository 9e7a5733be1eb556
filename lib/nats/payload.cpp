#include "nats/payload.hpp"

#include <act/core/error.hpp>

#include <algorithm>

namespace act::nats::detail {
namespace {

constexpr std::size_t frame_bytes = 64;
constexpr std::size_t frame_items = 8;

constexpr std::size_t less_by(std::size_t bound, std::size_t taken) noexcept
{
    return bound - std::min(bound, taken);
}

} // namespace

payload_check::payload_check(const rpc::options& bounds) noexcept
    : max_message_{less_by(bounds.channel.max_message, frame_bytes)},
      scanner_{{max_message_, less_by(bounds.max_items, frame_items), less_by(bounds.max_depth, 1)}}
{
}

act::error payload_check::operator()(std::string_view payload, std::size_t beside)
{
    if (payload.size() + beside > max_message_) [[unlikely]] {
        return explain(errc::too_large, "message over the limit of bytes");
    }
    const frame found = scanner_.scan(payload);
    if (found.what == frame::kind::message && found.size == payload.size()) [[likely]] {
        return {};
    }
    scanner_.reset();
    return found.what == frame::kind::invalid
               ? explain(found.fault, found.cause)
               : explain(errc::malformed, "the payload is not one MessagePack value");
}

} // namespace act::nats::detail

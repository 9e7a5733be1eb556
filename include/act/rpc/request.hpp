#pragma once

#include <act/core/token.hpp>
#include <act/rpc/metadata.hpp>
#include <act/rpc/remaining_time.hpp>
#include <act/rpc/value.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace act::rpc {

class peer;

namespace detail {
class protocol;
class served_call;
} // namespace detail

/// One incoming call or notification. A method gets it by taking a `const request&`, which is not
/// one of its arguments on the wire. It is valid until the method returns, or its coroutine ends.
struct request {
    std::string_view method;
    /// The array of arguments, which can be passed to `async_call` as it is.
    value_view params;
    /// The protocol's number for the call, such as its `msgid`. A notification has none.
    std::optional<std::uint64_t> id;
    /// What is left of the caller's time now, as far as is known.
    remaining_time time_left;
    /// The parent for work done on this call's behalf. Null for a method that answers at once.
    act::token token;
    /// What the caller sent, as the interceptors have left it.
    rpc::metadata metadata;
    /// For the library's own layers.
    detail::protocol* source = nullptr;
    /// Null unless the call was intercepted.
    std::shared_ptr<detail::served_call> served;
    /// The caller sent no time, and `time_left` is from the server's `call_timeout`.
    bool has_default_time = false;

    [[nodiscard]] bool is_notification() const noexcept { return !id; }

    /// The other end of the connection, which has an address and perhaps a certificate, and can be
    /// called back.
    [[nodiscard]] peer caller() const;

    /// Loop only. Sets a key of the metadata that goes with the result or the error. It throws as
    /// `metadata::set` does, and does nothing once the call has ended.
    void set_reply_metadata(std::string_view key, std::string_view value) const;
};

namespace detail {

/// What is kept for `call` beside its name and params: its metadata, and its interceptors' state.
[[nodiscard]] inline std::size_t context_bytes(const request& call) noexcept
{
    constexpr std::size_t for_interceptors = 768;
    // An entry's two strings take twice the 32 bytes that it counts for.
    return (call.metadata.empty() ? 0 : 2 * call.metadata.bytes()) +
           (call.served ? for_interceptors + call.method.size() : 0);
}

/// A request that owns what it views, for a method that outlasts the protocol's input buffer.
class owned_request {
public:
    explicit owned_request(const request& viewed)
        : request_{.method = viewed.method,
                   .params = {},
                   .id = viewed.id,
                   .time_left = viewed.time_left.share(),
                   .token = viewed.token,
                   .metadata = viewed.metadata,
                   .source = viewed.source,
                   .served = viewed.served,
                   .has_default_time = viewed.has_default_time}
    {
        bytes_.reserve(viewed.method.size() + viewed.params.bytes().size());
        bytes_.append(viewed.method).append(viewed.params.bytes());
    }

    /// Valid until this object is moved or destroyed.
    [[nodiscard]] request& view() noexcept
    {
        const std::string_view all = bytes_;
        request_.params = value_view::trust(all.substr(request_.method.size()));
        request_.method = all.substr(0, request_.method.size());
        return request_;
    }

private:
    request request_;
    std::string bytes_;
};

} // namespace detail
} // namespace act::rpc

#pragma once

// What is echoed. No two calls send the same bytes, so a reply that reaches the wrong caller is
// noticed. Each kind of message has:
//
// - `reply`: the type in which a caller takes it;
// - `request(call)`, which lasts until the next, and `check_reply(call, reply)`;
// - `encoded_request(call)` and `check_encoded_reply(call, bytes)`, for peers that move only bytes.

#include "calls/order.hpp"
#include "calls/scenario.hpp"
#include "harness/check.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace bench::calls {

inline constexpr auto wrong_reply = "a reply differs from its request";

using payload = std::array<char, 48>;

inline payload payload_of(std::uint64_t call)
{
    payload bytes{};
    bytes.fill('e');
    std::memcpy(bytes.data(), &call, sizeof call);
    return bytes;
}

inline std::string_view view_of(const payload& bytes)
{
    return {bytes.data(), bytes.size()};
}

inline payload to_payload(std::string_view body)
{
    payload bytes{};
    check(body.size() == bytes.size(), "a reply has the wrong length");
    std::memcpy(bytes.data(), body.data(), bytes.size());
    return bytes;
}

class small_message {
public:
    using reply = payload;

    std::string_view request(std::uint64_t call) { return view_of(bytes_ = payload_of(call)); }
    std::string_view encoded_request(std::uint64_t call) { return request(call); }

    static void check_reply(std::uint64_t call, const payload& echoed)
    {
        check(echoed == payload_of(call), wrong_reply);
    }

    static void check_encoded_reply(std::uint64_t call, std::string_view echoed)
    {
        check_reply(call, to_payload(echoed));
    }

private:
    payload bytes_{};
};

/// Peers check the bytes where they arrived. A result of act owns its bytes, which costs a copy.
class bytes_message {
public:
    using reply = std::string;

    explicit bytes_message(std::size_t size) : bytes_(size, 'e') {}

    std::string_view request(std::uint64_t call)
    {
        std::memcpy(bytes_.data(), &call, std::min(sizeof call, bytes_.size()));
        return bytes_;
    }

    std::string_view encoded_request(std::uint64_t call) { return request(call); }

    void check_reply(std::uint64_t call, std::string_view echoed)
    {
        check(echoed == request(call), wrong_reply);
    }

    void check_encoded_reply(std::uint64_t call, std::string_view echoed)
    {
        check_reply(call, echoed);
    }

private:
    std::string bytes_;
};

class order_message {
public:
    using reply = order;

    explicit order_message(const scenario& setup) : order_{sample_order(setup)} {}

    const order& request(std::uint64_t call)
    {
        order_.id = call;
        return order_;
    }

    std::string_view encoded_request(std::uint64_t call) { return codec_.encode(request(call)); }

    void check_reply(std::uint64_t call, const order& echoed)
    {
        check(echoed == request(call), wrong_reply);
    }

    void check_encoded_reply(std::uint64_t call, std::string_view echoed)
    {
        check_reply(call, codec_.decode(echoed));
    }

private:
    order order_;
    order_codec codec_;
};

inline bool has_orders(const scenario& setup)
{
    return setup.content == content::nested || setup.content == content::numbers;
}

/// Calls `use(message)` with the kind that `setup` asks for.
void with_message(const scenario& setup, const auto& use)
{
    if (has_orders(setup)) {
        use(order_message{setup});
    } else if (setup.content == content::bytes) {
        use(bytes_message{setup.size});
    } else {
        use(small_message{});
    }
}

} // namespace bench::calls

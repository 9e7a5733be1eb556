#pragma once

#include "grpc/client_call.hpp"

#include <act/core/alarm.hpp>

namespace act::grpc::detail {

class requester;

/// A client's end of HTTP/2, as a codec. It dials again after a loss, until a server tells it to go
/// away. Then it finishes the calls that the server has taken, and closes.
class client_connection : public http2_connection {
public:
    explicit client_connection(requester& owner);

    using http2_connection::line;

    /// Has calls that wait be sent, after a connection has been made if there is none.
    void wake();
    /// nghttp2 has let go of `closed`.
    void forget(client_call& closed) noexcept;
    [[nodiscard]] bool has_calls() const noexcept { return !calls_.empty(); }
    [[nodiscard]] spare_buffers& spares() noexcept final;
    [[nodiscard]] bool is_ready() const noexcept { return is_ready_; }
    /// Ends the connection for good. Its calls go to the owner as lost.
    void close(const act::error& reason);

    // The codec

    void on_open();
    void on_close(const act::error& reason);
    [[nodiscard]] bool listens() const noexcept;
    [[nodiscard]] bool is_serving() const noexcept { return has_calls(); }
    bool probe();

private:
    bool on_header(stream& of, std::string_view name, std::string_view value) final;
    void on_goaway(std::uint32_t http2_code) final;
    void on_settings() final { has_heard_ = true; }
    void advance(stream& changed) final;
    void on_advanced() final;
    void before_output() final;
    void on_broken(const act::error& reason) final;

    [[nodiscard]] bool submit(client_call& call);

    /// Null once this is closed for good.
    requester* owner_;
    act::detail::list<stream, owner_tag> calls_;
    std::size_t call_count_ = 0;
    /// The peer has spoken HTTP/2 on this connection.
    bool has_heard_ = false;
    /// The owner has been told so.
    bool is_ready_ = false;
    /// It takes no new calls.
    bool is_retiring_ = false;
    alarm settings_due_;
    clock::duration last_time_ = clock::duration::min();
    std::string last_time_text_;
};

} // namespace act::grpc::detail

#pragma once

#include "grpc/http2_connection.hpp"

#include <act/grpc/speaking.hpp>
#include <act/rpc/detail/item_reader.hpp>
#include <act/rpc/detail/responder.hpp>

namespace act::grpc::detail {

/// One client of a gRPC server: a protocol for the layers above, and a codec for its connection. A
/// call's id is that of its stream.
///
/// It never stops reading for the sake of calls that wait, since the window updates that would free
/// them are in the same input. It refuses the calls that have no room to wait.
class server_connection : public http2_connection, public rpc::detail::protocol {
public:
    server_connection(const initiator& loop, const endpoint& remote,
                      std::shared_ptr<rpc::detail::method_table> methods,
                      const rpc::options& chosen, const options& own);
    server_connection(const server_connection&) = delete;
    server_connection& operator=(const server_connection&) = delete;
    ~server_connection() override;

    /// False if the headers have gone.
    bool send_headers(std::uint64_t id, const rpc::metadata& initial);

    // The protocol

    [[nodiscard]] std::shared_ptr<protocol> share() final;
    [[nodiscard]] status state() const noexcept final;
    [[nodiscard]] act::error close_reason() const noexcept final { return line().close_reason(); }
    [[nodiscard]] std::optional<certificate> peer_certificate() const final;
    [[nodiscard]] std::shared_ptr<act::detail::memory_budget> budget() const final;

    void call(any_ticket&& caller, const rpc::detail::outgoing_request& request) final;
    [[nodiscard]] act::error notify(const rpc::detail::outgoing_request& request) final;

    [[nodiscard]] rpc::detail::responder* serving() noexcept final { return &responder_; }
    [[nodiscard]] bool defer(std::uint64_t /*id*/, token /*work*/) final { return true; }
    [[nodiscard]] act::error reply(std::uint64_t id, rpc::detail::payload result,
                                   const rpc::metadata* beside) final;
    void reply_error(std::uint64_t id, const act::error& error, const rpc::metadata* beside) final;
    [[nodiscard]] act::error send_item(std::uint64_t id, token work,
                                       rpc::detail::payload item) final;
    [[nodiscard]] act::error
    receive_items(std::uint64_t id, const std::shared_ptr<rpc::detail::item_reader>& into) final;
    [[nodiscard]] bool has_room_for_replies() final;

    void drain() final;
    void close(const act::error& reason) final;

    // The codec

    void on_open() { responder_.on_open(); }
    void on_close(const act::error& reason);
    void on_batch(std::string_view input) noexcept;
    void on_message(std::string_view bytes);
    void on_written() { responder_.on_sent(); }
    [[nodiscard]] static bool listens() noexcept { return true; }
    [[nodiscard]] bool is_serving() const noexcept { return !calls_.empty(); }
    bool probe();

private:
    struct served;

    [[nodiscard]] spare_buffers& spares() noexcept final { return spares_; }
    stream* on_request(std::int32_t id) final;
    bool on_header(stream& of, std::string_view name, std::string_view value) final;
    void on_data(stream& of, std::size_t size) final;
    bool on_output_sent(stream& of) final;
    void advance(stream& changed) final;
    void on_advanced() final;
    void on_broken(const act::error& reason) final { close(reason); }

    /// Null if the call needs no answer any more.
    [[nodiscard]] served* unanswered(std::uint64_t id) const noexcept;

    void take_request(served& call);
    void start(served& call, rpc::value_view params);
    void feed_reader(served& call);
    /// Ends a call for a fault of its caller's.
    void reject(served& call, const act::error& error);

    [[nodiscard]] act::error add_message(served& call, rpc::detail::payload content, bool is_last);
    void submit_headers(served& call, bool is_gzip, const rpc::metadata* initial);
    [[nodiscard]] std::size_t room_for_details(const rpc::metadata* beside) const noexcept;
    void submit_alone(served& call);
    void answer(served& call, const act::error& outcome, const rpc::metadata* beside);

    void recount(served& call) noexcept;
    void release(served& call) noexcept;
    void check_progress();
    void on_ping_answered(std::span<const std::uint8_t, 8> payload) final;
    void name_last_stream();

    options own_;
    std::size_t max_unread_replies_;
    std::shared_ptr<rpc::detail::method_table> methods_;

    act::detail::list<stream, owner_tag> calls_;
    std::size_t call_count_ = 0;
    /// Set once a drain has fixed it: the last stream that will be served.
    std::optional<std::int32_t> last_stream_;
    time_point batch_arrived_;

    /// The calls with their input; and their output, which waits for the peer's window.
    act::detail::memory_charge input_bytes_;
    act::detail::memory_charge output_bytes_;
    /// The part of that output which is not of streams. Each of those is bounded by itself.
    std::size_t unread_replies_ = 0;
    bool lacked_room_ = false;
    spare_buffers spares_;
    act::detail::memory_charge spare_bytes_;

    alarm progress_check_;
    std::uint64_t moved_at_last_check_ = 0;
    time_point last_progress_;
    bool is_draining_ = false;
    alarm last_stream_due_;
    alarm close_due_;

    rpc::detail::responder responder_;
};

} // namespace act::grpc::detail

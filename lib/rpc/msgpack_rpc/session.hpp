#pragma once

#include "rpc/msgpack_rpc/input_streams.hpp"
#include "rpc/msgpack_rpc/metadata_frames.hpp"
#include "rpc/msgpack_rpc/request_hints.hpp"
#include "rpc/msgpack_rpc/wire.hpp"

#include <act/channel/multiplexer.hpp>
#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/detail/responder.hpp>
#include <act/rpc/options.hpp>

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

namespace act::rpc::detail {

/// MessagePack-RPC: a protocol for the layers above, and a codec for a channel's connections.
/// Either end may call the other.
class session : public codec, public protocol {
public:
    static constexpr id_policy ids = id_policy::counted(32);

    enum class side : std::uint8_t { connecting, accepting };

    session(const initiator& loop, std::shared_ptr<method_table> methods, const options& chosen,
            side role, endpoint remote);

    // The protocol

    [[nodiscard]] std::shared_ptr<protocol> share() final;
    [[nodiscard]] status state() const noexcept final;
    [[nodiscard]] act::error close_reason() const noexcept final { return line().close_reason(); }
    [[nodiscard]] std::shared_ptr<act::detail::memory_budget> budget() const final
    {
        return responder_.budget();
    }

    [[nodiscard]] std::optional<certificate> peer_certificate() const final
    {
        return line().peer_certificate();
    }

    void call(any_ticket&& caller, const outgoing_request& request) final;
    [[nodiscard]] act::error notify(const outgoing_request& request) final;

    [[nodiscard]] responder* serving() noexcept final { return &responder_; }
    [[nodiscard]] bool defer(std::uint64_t id, token work) final;
    [[nodiscard]] act::error reply(std::uint64_t id, payload result, const metadata* beside) final;
    void reply_error(std::uint64_t id, const act::error& error, const metadata* beside) final;
    [[nodiscard]] act::error send_item(std::uint64_t id, token work, payload item) final;
    [[nodiscard]] act::error receive_items(std::uint64_t id,
                                           const std::shared_ptr<item_reader>& into) final;

    [[nodiscard]] bool has_room_for_replies() final { return !line().is_congested(); }
    void pause_input(bool is_paused) noexcept final;

    void on_listening() noexcept final { line().request_flush(); }
    void drain() final { responder_.drain(); }
    void close(const act::error& reason) final;

    // The codec

    [[nodiscard]] frame scan(std::string_view input);
    void on_start();
    void on_greeting(byte_buffer& output, std::size_t size);
    void on_open() { responder_.on_open(); }
    void on_close(const act::error& reason);
    void on_batch(std::string_view input) noexcept;
    void on_message(std::string_view bytes);
    void on_answer(std::string_view bytes);
    void on_abandoned(std::uint64_t id);
    void on_written();
    [[nodiscard]] bool listens() const noexcept;
    [[nodiscard]] bool is_serving() const noexcept { return responder_.is_serving(); }
    [[nodiscard]] backlog waiting_input() const noexcept;
    bool probe();

private:
    friend class outgoing_streams;

    enum class peer_kind : std::uint8_t { unknown, plain, act };

    /// What `scan` found, for whichever call the channel makes next.
    struct scanned {
        wire::message_type type{};
        bool is_item = false;
        bool has_time = false;
        std::uint32_t elements = 0;
        std::uint64_t id = 0;
        std::string_view method;
        /// At the params, the error or the item.
        reader rest;
    };

    struct outgoing_stream {
        token work;
        std::int64_t credit = wire::stream_window;
    };

    [[nodiscard]] bool peer_is_act() const noexcept { return peer_kind_ == peer_kind::act; }
    void learn(peer_kind kind);

    [[nodiscard]] frame scan_then_read(std::string_view input);
    /// Fills `found_` with all before the params or the error. Returns what is wrong, or null.
    [[nodiscard]] const char* read_envelope(reader in) noexcept;
    [[nodiscard]] frame classify(std::size_t size);
    [[nodiscard]] frame classify_item(std::size_t size);
    void take_extension(request& call);
    void take_reply(std::string_view bytes, any_ticket& caller, const result_reader& result);

    void write_request(byte_buffer& out, outgoing_call call, const outgoing_request& request);
    /// Writes what goes before a request that is not plain. Returns where its trace ends.
    std::size_t write_preamble(byte_buffer& out, outgoing_call call,
                               const outgoing_request& request);
    void write_metadata(byte_buffer& out, const metadata& sent);
    void write_reply_metadata(byte_buffer& out, std::uint64_t id, const metadata& sent) const;
    void serve_with_preamble(request& call);
    /// False if that has failed the call.
    [[nodiscard]] bool take_reply_metadata(any_ticket& caller, const result_reader& result);
    void end_streams(std::uint64_t id) noexcept;
    /// A trace and the request after it count as one message here, and the request matters more.
    void drop_trace_unless_it_fits(byte_buffer& out, std::size_t trace_at,
                                   std::size_t request_at) const;

    /// A message of too many items or levels would make the peer close, and so end the other calls
    /// too. Each takes a byte, so a short message is not scanned; nor is a shallow type.
    void check_bounds(std::string_view message, payload content, std::size_t levels_around) const
    {
        if (message.size() > bounds_.items ||
            (message.size() > bounds_.depth &&
             content.may_nest_beyond(std::max<std::size_t>(bounds_.depth, 2) - levels_around)))
            [[unlikely]] {
            check_by_scanning(message);
        }
    }

    void check_by_scanning(std::string_view message) const;

    // Flow control, in streams.cpp

    void take_item(std::size_t size, any_ticket& caller, const result_reader& result);
    void grant_credit(std::uint64_t id);
    void add_credit(std::uint64_t id, std::uint64_t credit);
    [[nodiscard]] outgoing_streams& written_streams();
    /// For the call whose reply is being read.
    void end_written_stream();
    void take_input_message(std::string_view name, reader params);

    side side_;
    bool says_hello_;
    peer_kind peer_kind_ = peer_kind::unknown;

    scanner::bounds bounds_;
    scanner scanner_;
    scanned found_;

    /// Calls that were abandoned before it was known whether the peer can be told.
    std::vector<std::uint64_t> early_cancels_;
    queued_hello hello_;
    request_hints hints_;
    /// For the message that comes next.
    std::optional<wire::received_metadata> request_metadata_;
    std::optional<wire::received_metadata> reply_metadata_;
    /// The peer may answer metadata as if it were a call.
    bool has_sent_early_metadata_ = false;

    /// For each incoming stream, the cost of the items since credit was last granted.
    std::unordered_map<std::uint64_t, std::int64_t> credit_due_;
    /// Ordered, since the peer chooses the ids.
    std::map<std::uint64_t, outgoing_stream> outgoing_streams_;
    /// Outgoing streams that have credit, but wait for the peer to read.
    std::vector<std::uint64_t> congested_streams_;
    /// The streams from callers to methods. Null until there is one.
    std::unique_ptr<incoming_streams> read_streams_;
    std::shared_ptr<outgoing_streams> written_streams_;

    responder responder_;
};

} // namespace act::rpc::detail

// The codec's members are inlined there.
extern template class act::coded_multiplexer<act::rpc::detail::session>;

namespace act::rpc::detail {

/// A session with no connection yet. `dial` or `attach` gives its multiplexer one.
[[nodiscard]] std::shared_ptr<coded_multiplexer<session>>
make_session(const initiator& loop, std::shared_ptr<method_table> methods, const options& chosen,
             session::side role, const endpoint& remote);

} // namespace act::rpc::detail

#pragma once

#include <act/channel/codec.hpp>
#include <act/channel/endpoint.hpp>
#include <act/channel/multiplexer.hpp>
#include <act/rpc/detail/announcements.hpp>
#include <act/rpc/detail/encoding/nesting.hpp>
#include <act/rpc/detail/encoding/scanner.hpp>
#include <act/rpc/detail/responder.hpp>
#include <act/rpc/options.hpp>

#include <memory>
#include <unordered_map>
#include <vector>

namespace act::rpc::detail {

/// MessagePack-RPC as a channel's codec. Either end may call the other.
class session : public codec {
public:
    static constexpr id_policy ids = id_policy::counted(32);

    enum class side : std::uint8_t { connecting, accepting };

    session(const initiator& loop, std::shared_ptr<method_table> methods, const options& chosen,
            side role, endpoint remote);

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    [[nodiscard]] const endpoint& remote() const noexcept { return remote_; }
    [[nodiscard]] bool peer_is_act() const noexcept { return peer_kind_ == peer_kind::act; }
    /// The other end is then a transport that speaks as an act peer, and needs no hello.
    [[nodiscard]] bool is_brokered() const noexcept
    {
        return remote_.over() == endpoint::protocol::named;
    }

    [[nodiscard]] bool is_observed() const noexcept { return loop_.state()->observer() != nullptr; }
    [[nodiscard]] peer as_peer() const;
    [[nodiscard]] std::shared_ptr<multiplexer> share() const { return line().shared_from_this(); }
    void drain() { responder_.drain(); }
    /// Methods often capture a peer, so a closed session lets go of them once none is running.
    void release_methods() noexcept;

    template <class Params>
    [[nodiscard]] act::error notify(std::string_view method, const Params& params)
    {
        if (side_ == side::accepting && is_brokered()) [[unlikely]] {
            return wire::no_way_back();
        }
        return line().send([&](byte_buffer& out) {
            const std::size_t start = out.size();
            wire::begin_notification(out, method);
            pack_params(out, params);
            check_bounds<Params>(out, start);
        });
    }

    // The codec

    template <class Params>
    void encode(byte_buffer& out, outgoing_call call, std::string_view method, const Params& params)
    {
        const std::size_t before = out.size();
        if (hello_.has_room() || is_observed()) [[unlikely]] {
            announce(out, call);
        }
        const std::size_t start = out.size();
        const timeout left = peer_is_act() ? call.ticket.time_left() : timeout{};
        wire::begin_request(out, call.id, method, left.is_finite());
        pack_params(out, params);
        if (left.is_finite()) {
            wire::write_time_left(out, left);
        }
        check_bounds<Params>(out, start);
        if (start != before) [[unlikely]] {
            drop_trace_unless_it_fits(out, before, start);
        }
    }

    [[nodiscard]] frame scan(std::string_view input);

    template <class T>
    void decode(std::string_view bytes, ticket<T>& caller)
    {
        if (found_.is_item) [[unlikely]] {
            take_item(bytes.size(), caller);
            return;
        }
        if (!credit_due_.empty()) [[unlikely]] {
            credit_due_.erase(found_.id);
        }
        reader in = found_.rest;
        if (in.step().type != msgpack::type::NIL) [[unlikely]] {
            std::move(caller).fail(wire::read_error(found_.rest.position(), peer_is_act()));
            return;
        }
        std::move(caller).complete(read_result<T>(in));
    }

    void on_start();
    void on_greeting(byte_buffer& output, std::size_t size);
    void on_open();
    void on_close(act::error reason);
    void on_message(std::string_view bytes);
    void on_answer(std::string_view bytes);
    void on_abandoned(std::uint64_t id);
    void on_written() { responder_.resume_streams(); }
    [[nodiscard]] bool listens() const noexcept;
    [[nodiscard]] bool is_serving() const noexcept { return responder_.is_serving(); }
    bool probe();

private:
    friend class responder;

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

    /// Keeps the methods alive while one of them, or a hook, runs and perhaps closes.
    class calling_out;

    template <class Params>
    static void pack_params(byte_buffer& out, const Params& params)
    {
        const std::size_t start = out.size();
        pack_into(out, params);
        if (reader{out.data() + start}.step().type != msgpack::type::ARRAY) [[unlikely]] {
            throw_not_an_array();
        }
    }

    /// A message of too many items or levels would make the peer close, and so end the other calls
    /// too. Each takes a byte, so a short message is not scanned; nor is a shallow type.
    template <class Content>
    void check_bounds(const byte_buffer& out, std::size_t start) const
    {
        constexpr std::size_t depth = 1 + nesting<Content>;
        const std::size_t size = out.size() - start;
        if (size > bounds_.items || (depth > 2 && std::min(depth, size) > bounds_.depth &&
                                     1 + nesting_with_structs<Content>() > bounds_.depth))
            [[unlikely]] {
            check_by_scanning(out.view().substr(start));
        }
    }

    template <class T>
    act::detail::stored_value<T> read_result([[maybe_unused]] reader in)
    {
        if constexpr (std::is_void_v<T>) {
            return {};
        } else {
            const char* const result = in.position();
            try {
                return read_as<T>(in, memory_);
            } catch (const mismatch& wrong) {
                throw_bad_result(result, wrong);
            }
        }
    }

    template <class T>
    void take_item(std::size_t size, ticket<T>& caller)
    {
        const auto [due, is_first] = credit_due_.try_emplace(found_.id, 0);
        if (is_first) {
            // One window is being delivered while the next arrives.
            caller.set_capacity(2 * (wire::stream_window / wire::item_overhead + 1));
            caller.on_room([this, id = found_.id] { grant_credit(id); });
        }
        due->second += static_cast<std::int64_t>(size) + wire::item_overhead;
        caller.expect_room();
        if (due->second - static_cast<std::int64_t>(size) > 2 * wire::stream_window ||
            caller.emit(read_result<T>(found_.rest)) == emitted::full) {
            std::move(caller).fail(
                explain(errc::overloaded, "the peer streamed beyond its credit"));
        }
    }

    [[noreturn]] static void throw_not_an_array();
    [[noreturn]] static void throw_bad_result(const char* result, const mismatch& wrong);
    void check_by_scanning(std::string_view message) const;

    [[nodiscard]] frame scan_then_read(std::string_view input);
    /// Fills `found_` with all before the params or the error. Returns what is wrong, or null.
    [[nodiscard]] const char* read_envelope(reader in) noexcept;
    [[nodiscard]] frame classify(std::size_t size);
    [[nodiscard]] frame classify_item(std::size_t size);
    void announce(byte_buffer& out, outgoing_call call);
    /// A trace and the request after it count as one message here, and the request matters more.
    void drop_trace_unless_it_fits(byte_buffer& out, std::size_t trace_at,
                                   std::size_t request_at) const;
    void serve_with_trace_context(request& call);
    void take_extension(request& call);

    [[nodiscard]] peer_kind first_guess() const noexcept
    {
        return is_brokered() ? peer_kind::act : peer_kind::unknown;
    }

    void learn(peer_kind kind);
    void grant_credit(std::uint64_t id);
    void report_notification_error(act::error error);

    initiator loop_;
    std::shared_ptr<method_table> methods_;
    endpoint remote_;
    side side_;
    bool says_hello_;
    peer_kind peer_kind_ = first_guess();
    unsigned calls_out_ = 0;

    scanner::bounds bounds_;
    scanner scanner_;
    scanned found_;
    arena memory_;

    /// Calls that were abandoned before it was known whether the peer can be told.
    std::vector<std::uint64_t> early_cancels_;
    /// For each incoming stream, the cost of the items since credit was last granted.
    std::unordered_map<std::uint64_t, std::int64_t> credit_due_;

    queued_hello hello_;
    announcements announced_;

    responder responder_;
};

using session_line = coded_multiplexer<session>;

inline const initiator& responder::loop() const noexcept
{
    return session_.loop();
}

inline multiplexer& responder::line() const noexcept
{
    return session_.line();
}

inline arena& responder::memory() noexcept
{
    return session_.memory_;
}

template <class Outer, class T>
void responder::pack_checked(byte_buffer& out, std::size_t start, const T& content) const
{
    pack_into(out, content);
    session_.check_bounds<Outer>(out, start);
}

} // namespace act::rpc::detail

#pragma once

#include <act/channel/multiplexer.hpp>
#include <act/proactor/group.hpp>
#include <act/rpc/detail/method_table.hpp>
#include <act/rpc/detail/served_calls.hpp>
#include <act/rpc/detail/wire.hpp>

#include <optional>
#include <unordered_map>
#include <vector>

namespace act::rpc::detail {

/// The serving half of a connection: it runs the peer's calls, and answers each exactly once.
/// The members that look into the session are defined in session.hpp.
class responder {
public:
    using call_id = std::optional<std::uint64_t>;

    explicit responder(session& owner);

    /// Returns the kind of error that the call was refused with or that its method threw, if any.
    errc serve(method* target, request& call);
    /// The same on a loop that has an observer.
    void serve_observed(method* target, request& call, act::detail::trace_context cause);

    // For methods

    [[nodiscard]] inline const initiator& loop() const noexcept;
    [[nodiscard]] inline arena& memory() noexcept;

    /// Set, or destroyed, once the server or client that bound the methods is gone.
    [[nodiscard]] std::shared_ptr<const bool> owner_retired() const noexcept;

    template <class T>
    void reply(call_id id, const T& result)
    {
        if (!id) {
            return;
        }
        const act::error error = line().send_reply([&](byte_buffer& out) {
            const std::size_t start = out.size();
            wire::begin_result(out, *id);
            pack_checked<T>(out, start, result);
        });
        if (error) [[unlikely]] {
            refuse_result(id, error);
        }
    }

    void reply_error(call_id id, act::error error);

    /// Starts the operation that stands for `call`. Its outcome is the reply.
    template <class T>
    [[nodiscard]] ticket<T> begin(request& call)
    {
        auto work = loop().start<T>([this, id = call.id](event<T>&& done) { on_event(id, done); },
                                    options_for(call));
        call.token = work.token();
        work.default_label(served_label, call.method);
        remember(call);
        return work;
    }

    // For the session

    void cancel(std::uint64_t id);
    void add_credit(std::uint64_t id, std::uint64_t credit);
    void resume_streams();
    /// The kind of peer has become known.
    void resume_early_calls();

    /// Refuses new calls, and closes the connection once the others are answered.
    void drain();

    void close_if_drained()
    {
        if (draining_) [[unlikely]] {
            close_if_idle();
        }
    }

    /// Cancels all that was started for a connection that has ended. None of it is answered.
    void reset();

    /// Whether an `act` peer is waiting for an answer.
    [[nodiscard]] bool is_serving() const noexcept { return !calls_.empty(); }

private:
    static constexpr label served_label = "serve ";

    [[nodiscard]] inline multiplexer& line() const noexcept;

    /// `Outer` is what the message holds, for its depth: `content`, or a container of it.
    template <class Outer, class T>
    void pack_checked(byte_buffer& out, std::size_t start, const T& content) const;

    template <class T>
    static const auto& result_of([[maybe_unused]] const event<T>& done)
    {
        if constexpr (std::is_void_v<T>) {
            static constexpr msgpack::type::nil_t nil{};
            return nil;
        } else {
            return done.value; // An optional is packed as its content.
        }
    }

    template <class T>
    void on_event(call_id id, const event<T>& done)
    {
        if (done.more) {
            send_item(id, done.token, result_of(done));
            return;
        }
        if (const act::error error = forget(id, done.token, done.error)) [[unlikely]] {
            end_with_error(id, error);
            return;
        }
        reply(id, result_of(done));
        close_if_drained();
    }

    template <class T>
    void send_item(call_id id, token stream, const T& item)
    {
        if (!id || !accepts_items(*id, stream)) {
            return;
        }
        std::size_t size = 0;
        const act::error error = line().send_reply([&](byte_buffer& out) {
            const std::size_t start = out.size();
            wire::begin_item(out, *id);
            pack_checked<std::tuple<T>>(out, start, item);
            size = out.size() - start;
        });
        error ? abort(stream, error) : charge(*id, stream, size);
    }

    /// As `serve`, but a result that could not be sent is an error too.
    errc serve_for_outcome(method* target, request& call);
    void refuse_result(call_id id, act::error error);

    [[nodiscard]] act::options options_for(const request& call);
    void remember(const request& call);
    /// Returns the error to reply with.
    [[nodiscard]] act::error forget(call_id id, token ended, const act::error& error);
    void end_with_error(call_id id, act::error error);
    /// Cancels an operation, and has `error` be its reply.
    void abort(token operation, act::error error);
    void close_if_idle();

    [[nodiscard]] bool accepts_items(std::uint64_t id, token stream);
    void charge(std::uint64_t id, token stream, std::size_t size);

    session& session_;
    bool draining_ = false;
    /// Why the latest result that could not be sent was refused.
    errc result_refused_{};

    /// The calls of an `act` peer, which may cancel them. A plain peer's need no table.
    served_calls calls_;
    std::unordered_map<token, act::error> aborted_;
    /// Streams that have credit, but wait for the peer to read.
    std::vector<std::uint64_t> congested_streams_;

    std::optional<group> operations_;
};

} // namespace act::rpc::detail

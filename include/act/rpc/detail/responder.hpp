#pragma once

#include <act/core/alarm.hpp>
#include <act/core/detail/list.hpp>
#include <act/proactor/group.hpp>
#include <act/rpc/detail/cancellable_calls.hpp>
#include <act/rpc/detail/method_table.hpp>
#include <act/rpc/detail/protocol.hpp>
#include <act/rpc/options.hpp>

#include <map>
#include <optional>
#include <unordered_map>

namespace act::rpc::detail {

class admission;

/// What a protocol knows of the requests that it has just read.
struct arrival {
    time_point time = time_point::max();
    /// They may have been held up, so that their cancels are right behind them.
    bool may_be_cancelled = false;
};

/// Runs one peer's calls, whatever their protocol, and answers each exactly once.
class responder {
public:
    /// A notification has none.
    using call_id = std::optional<std::uint64_t>;

    responder(protocol& over, std::shared_ptr<method_table> methods, const options& chosen);
    responder(const responder&) = delete;
    responder& operator=(const responder&) = delete;
    ~responder();

    // For a protocol

    /// Comes before the requests of each read.
    void on_input(const arrival& input) noexcept;
    /// Runs the method that `call` names, now or in its turn, or refuses it. `trace_parent` is the
    /// caller's place in a trace.
    void serve(request& call, const act::detail::trace_context& trace_parent = {});
    /// Answers `call` with `error`, and counts it as a call of its method. The leading interceptors
    /// see it, so it should have its params and metadata if those are known.
    void refuse(request& call, const act::error& error);
    /// Answers that there is no such method, even if there is a catch-all.
    void refuse_unknown(request& call);
    void cancel(std::uint64_t id);
    /// The peer has room again for the items of `work`.
    void resume(token work);
    /// The same for all the calls that the peer can cancel.
    void resume_all();

    /// Replies have gone out.
    void on_sent();
    /// The reply that is being queued has so many bytes.
    void on_reply_size(std::size_t size) noexcept
    {
        if (replying_ != nullptr) {
            std::exchange(replying_, nullptr)->add_reply(size);
        }
    }

    /// The stream whose item is being sent was paused, after an item of this size.
    void on_stream_paused(std::size_t item_size) noexcept;

    /// The bytes of the calls that wait for their turn.
    [[nodiscard]] std::size_t waiting_bytes() const noexcept;
    /// Whether no more calls should wait.
    [[nodiscard]] bool is_full() const noexcept;

    /// Runs the owner's hook.
    void on_open();
    /// Cancels all that was started, answers none of it, and runs the owner's hook.
    void on_close(const act::error& reason);
    /// Runs the owner's hook.
    void on_notification_error(const act::error& error);
    /// No call or hook will follow. Methods often capture a peer, so this lets go of them, as soon
    /// as none is running.
    void release_methods() noexcept;

    /// Refuses new calls, and closes the protocol once the others are answered.
    void drain();
    /// Whether it is draining, and has answered every call that it took.
    [[nodiscard]] bool is_drained() const noexcept;

    /// Whether a peer that can cancel is waiting for an answer.
    [[nodiscard]] bool is_serving() const noexcept { return !calls_.empty(); }
    /// Whether the owner wants to hear from the peer.
    [[nodiscard]] bool listens() const noexcept { return methods_ && methods_->listens(); }

    [[nodiscard]] std::shared_ptr<act::detail::memory_budget> budget() const
    {
        return methods_ ? methods_->budget : nullptr;
    }

    // For methods

    [[nodiscard]] const initiator& loop() const noexcept { return protocol_.loop(); }
    /// For what is decoded from the present message.
    [[nodiscard]] arena& memory() noexcept { return memory_; }

    /// Set, or destroyed, once the server or client that bound the methods is gone.
    [[nodiscard]] std::shared_ptr<const bool> owner_destroyed() const noexcept;

    void reply(call_id id, payload result)
    {
        if (!id) {
            return;
        }
        if (const act::error error = protocol_.reply(
                *id, result, answering_ ? reply_metadata() : nullptr)) [[unlikely]] {
            refuse_result(*id, error);
        }
    }

    /// Starts the operation that stands for `call`. Its outcome is the reply.
    template <class T>
    [[nodiscard]] ticket<T> begin(request& call)
    {
        const act::options chosen = open(call);
        auto work = loop().start<T>(
            [this, number = *opened_](event<T>&& done) {
                done.more ? on_item(number, done.token, result_of(done))
                          : on_end(number, done.error, result_of(done));
            },
            chosen);
        work.default_label(invoked_->name, call.method);
        work.limit_stream_bytes();
        if constexpr (!std::is_trivially_destructible_v<act::detail::stored_value<T>>) {
            work.on_cancel([] {}); // The result may be large: see `serve_peer`.
        }
        track(call, work);
        return work;
    }

    /// Lets a coroutine say what its arguments took, once it has read them.
    struct begun {
        responder* by;
        std::uint32_t number;

        void count_decoding(arena& memory, const request& call,
                            const any_ticket& work) const noexcept
        {
            if (!work.stopped() && by->methods_) {
                memory.count_against(by->methods_->budget, call.params.bytes().size());
            }
        }

        void add_decoded(std::size_t bytes, const any_ticket& work) const noexcept
        {
            if (bytes != 0 && !work.stopped()) {
                by->add_decoded(number, bytes);
            }
        }
    };

    [[nodiscard]] begun last_begun() noexcept { return {this, *opened_}; }

    /// Made if `call` has none yet. Null once it has ended.
    [[nodiscard]] served_call* state_of(const request& call);

    /// Sends an item of a `stream_writer`, for the call that runs under `number`.
    [[nodiscard]] act::error write_item(std::uint32_t number, std::uint64_t id, token work,
                                        payload item);

    /// What a method that returns nothing answers.
    static constexpr msgpack::type::nil_t nil{};

private:
    friend class admission;

    /// Keeps the methods alive while one of them, or a hook, runs and perhaps closes.
    class user_code_guard;

    struct sending_stream {
        std::uint32_t number;
        bool has_queue;
    };

    template <class T>
    static payload result_of([[maybe_unused]] const event<T>& done) noexcept
    {
        if constexpr (std::is_void_v<T>) {
            return payload::of(nil);
        } else {
            return payload::of(done.value); // An optional is packed as its content.
        }
    }

    void begin_batch();
    /// Runs `target`, now or in its turn. A call that `is_too_late` for a drain is refused.
    void admit(method* target, request& call, const act::detail::trace_context& trace_parent,
               bool is_too_late);
    /// Runs `target`, unless there is a `refusal`.
    void dispatch(method* target, request& call, const act::detail::trace_context& trace_parent,
                  const act::error& refusal);
    /// The same for a method that is bound, with nothing observed and nothing to refuse.
    void dispatch_plainly(method& target, request& call);
    /// Returns the kind of error that the call was refused with or that its method threw, if any.
    errc run(method* target, request& call, const act::error& refusal);
    errc invoke(method& target, request& call);
    void send_refusal(call_id id, const act::error& refusal, const method* of);
    [[nodiscard]] errc on_exception(request& call);
    void end_invocation(const request& call);
    void run_observed(method* target, request& call, act::detail::trace_context trace_parent,
                      const act::error& refusal);

    /// Counts `call` as running, under the number `opened_`.
    [[nodiscard]] act::options open(const request& call);
    void track(request& call, any_ticket& work);
    void add_decoded(std::uint32_t number, std::size_t bytes) noexcept;

    void on_item(std::uint32_t number, token stream, payload item);
    void on_end(std::uint32_t number, const act::error& error, payload result);
    /// `of` names the method, if it is known.
    void reply_error(call_id id, const act::error& error, const method_load* of);
    void refuse_result(std::uint64_t id, const act::error& error);
    /// Cancels an operation, and has `error` be its reply.
    void abort(token operation, const act::error& error);
    void close_if_drained();

    // In responder_context.cpp

    /// With a `refusal`, only the leading interceptors see the call.
    void serve_in_context(request& call, act::detail::trace_context trace_parent,
                          const act::error& refusal);
    void pass_to_method(request& call, const act::detail::trace_context& trace_parent,
                        bool is_too_late);
    void leave_gate(const std::shared_ptr<served_call>& state);
    /// Gives `work` the call's state, and the metadata that travels on.
    void track_context(const request& call, any_ticket& work);
    /// Of `answering_`. Null if there is none.
    [[nodiscard]] const metadata* reply_metadata() const noexcept;
    void end_answering();
    void end_unanswered(const act::error& reason);

    protocol& protocol_;
    std::shared_ptr<method_table> methods_;
    std::size_t max_calls_;
    std::size_t max_waiting_bytes_;
    std::size_t max_concurrent_;
    /// Made for the first request.
    std::unique_ptr<admission> admission_;
    /// Of a batch whose first request is yet to come.
    std::optional<arrival> input_ = arrival{};
    /// The method that is running, and the number of the call that it has begun.
    method* invoked_ = nullptr;
    const request* invoked_call_ = nullptr;
    std::optional<std::uint32_t> opened_;
    /// Whose reply, or item, is being sent.
    method_load* replying_ = nullptr;
    std::optional<sending_stream> streaming_;
    arena memory_;
    /// How many methods and hooks are on the stack.
    unsigned user_code_depth_ = 0;
    bool releases_methods_ = false;
    bool draining_ = false;
    /// Why the latest result that could not be sent was refused.
    errc result_refused_{};

    /// The calls that the peer can cancel.
    cancellable_calls calls_;
    std::unordered_map<token, act::error> aborted_;
    std::optional<group> operations_;

    /// Each call that has a state is in this list. It is also in one of the two members below,
    /// unless it waits for its turn.
    act::detail::list<served_call> unanswered_;
    /// Of the call that is being run or answered.
    std::shared_ptr<served_call> answering_;
    /// By their operations.
    std::unordered_map<token, std::shared_ptr<served_call>> deferred_;
    /// By their ids, the calls that have come to an interceptor that is a coroutine.
    std::map<std::uint64_t, served_call*> gated_;
    std::optional<alarm> gate_batch_;
};

} // namespace act::rpc::detail

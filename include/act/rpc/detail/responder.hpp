#pragma once

#include <act/proactor/group.hpp>
#include <act/rpc/detail/cancellable_calls.hpp>
#include <act/rpc/detail/method_table.hpp>
#include <act/rpc/detail/protocol.hpp>

#include <optional>
#include <unordered_map>

namespace act::rpc::detail {

/// Runs one peer's calls, whatever their protocol, and answers each exactly once.
class responder {
public:
    /// A notification has none.
    using call_id = std::optional<std::uint64_t>;

    /// `max_calls` bounds the calls that are waiting for their answers.
    responder(protocol& over, std::shared_ptr<method_table> methods, std::size_t max_calls);

    // For a protocol

    /// Runs the method that `call` names. `trace_parent` is the caller's place in a trace.
    void serve(request& call, const act::detail::trace_context& trace_parent = {});
    /// Answers that there is no such method, even if there is a catch-all.
    void refuse_unknown(request& call);
    void cancel(std::uint64_t id);
    /// Resumes the streams of all the calls that the peer can cancel.
    void resume_all();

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
        if (const act::error error = protocol_.reply(*id, result)) [[unlikely]] {
            refuse_result(*id, error);
        }
    }

    /// Starts the operation that stands for `call`. Its outcome is the reply.
    template <class T>
    [[nodiscard]] ticket<T> begin(request& call)
    {
        auto work = loop().start<T>(
            [this, id = call.id](event<T>&& done) {
                done.more ? on_item(id, done.token, result_of(done))
                          : on_end(id, done.token, done.error, result_of(done));
            },
            options_for(call));
        call.token = work.token();
        work.default_label(served_label, call.method);
        if (call.id && protocol_.defer(*call.id, call.token)) {
            calls_.add(*call.id, call.token);
        }
        return work;
    }

    /// What a method that returns nothing answers.
    static constexpr msgpack::type::nil_t nil{};

private:
    static constexpr label served_label = "serve ";

    /// Keeps the methods alive while one of them, or a hook, runs and perhaps closes.
    class user_code_guard;

    template <class T>
    static payload result_of([[maybe_unused]] const event<T>& done) noexcept
    {
        if constexpr (std::is_void_v<T>) {
            return payload::of(nil);
        } else {
            return payload::of(done.value); // An optional is packed as its content.
        }
    }

    /// Returns the kind of error that the call was refused with or that its method threw, if any.
    errc run(method* target, request& call);
    void run_observed(method* target, request& call, act::detail::trace_context trace_parent);
    [[nodiscard]] act::options options_for(const request& call);

    void on_item(call_id id, token stream, payload item);
    void on_end(call_id id, token ended, const act::error& error, payload result);
    void reply_error(call_id id, const act::error& error);
    void refuse_result(std::uint64_t id, const act::error& error);
    /// Cancels an operation, and has `error` be its reply.
    void abort(token operation, const act::error& error);
    void close_if_drained();

    protocol& protocol_;
    std::shared_ptr<method_table> methods_;
    std::size_t max_calls_;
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
};

} // namespace act::rpc::detail

#pragma once

#include <act/core/detail/list.hpp>
#include <act/rpc/detail/item_reader.hpp>
#include <act/rpc/detail/item_writer.hpp>
#include <act/rpc/detail/method_table.hpp>
#include <act/rpc/interceptor.hpp>

namespace act::rpc::detail {

/// What a responder keeps for a call that is intercepted, has metadata for its reply, or has typed
/// streams. Most calls have none.
class served_call final : public intercepted_call,
                          public act::detail::list_node<served_call>,
                          public std::enable_shared_from_this<served_call> {
public:
    served_call(const request& call, std::shared_ptr<interceptor_chain> chain);

    /// The method that stands for the interceptors that are coroutines, so that they are admitted,
    /// counted, timed and cancelled as any coroutine method is.
    [[nodiscard]] static std::shared_ptr<detail::method> make_gate();

    void count_down_from(time_point start) noexcept;

    using intercepted_call::run_leading;
    [[nodiscard]] const act::error& refusal() const noexcept { return refusal_; }
    [[nodiscard]] bool has_ended() const noexcept { return outcome_.has_value(); }

    /// Ends the streams, and runs the hooks.
    void end(const act::error& outcome, const std::shared_ptr<method_table>& methods);
    void end_streams(const act::error& outcome) noexcept;

    const std::optional<std::uint64_t> id;
    /// Its place among the running calls, if its method has a stream.
    std::uint32_t number = 0;
    act::detail::trace_context trace_parent;
    /// What it was answered with.
    act::error error;

    /// Its operation is the gate's.
    bool is_at_gate = false;
    /// Set once the gate has run to its end.
    std::optional<owned_request> past_gate;
    /// The caller gave up while it was at the gate, or between that and its method.
    bool is_cancelled = false;

    std::shared_ptr<item_reader> input;
    std::shared_ptr<item_writer> output;

private:
    static asio::awaitable<void> run_gate(const request& call);
};

} // namespace act::rpc::detail

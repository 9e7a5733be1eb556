#pragma once

#include "rpc/replicas/balancer.hpp"
#include "rpc/result_relay.hpp"

#include <act/core/alarm.hpp>

#include <memory>
#include <string>
#include <vector>

namespace act::rpc::detail {

/// One call to a set of replicas, whose attempts are its children. The balancer owns it until it
/// ends, and so does the handler of each attempt.
///
/// A `combinator` cannot do this: its filters see only an error's code, and not the replica or the
/// budget, and it passes on no stream.
class balanced_call : public std::enable_shared_from_this<balanced_call> {
public:
    /// Throws if the arguments cannot be packed.
    balanced_call(std::shared_ptr<balancer> set, const outgoing_request& request,
                  recent_latency& latency, bool is_safe);

    /// If the set has no replicas yet, the call waits for `send_next` or `fail`.
    void begin(any_ticket caller, balancer::call_list::iterator place);
    /// Makes the first attempt, a retry or a hedge.
    void send_next();
    void fail(const act::error& error);

private:
    struct attempt {
        shared_replica to;
        token work;
        time_point started;
        /// The number of the first connection that could carry it.
        std::uint64_t connection = 0;
        bool is_unwanted = false;
        /// An attempt that started later has answered.
        bool is_overtaken = false;

        [[nodiscard]] bool may_have_been_sent() const noexcept
        {
            return to->connections >= connection;
        }
    };

    template <class Step>
    void or_fail(Step step);

    [[nodiscard]] const initiator& loop() const noexcept { return set_->loop(); }
    [[nodiscard]] shared_replica next_replica();
    [[nodiscard]] bool may_hedge_to(const replica& next);
    void send(const shared_replica& to);
    void plan_hedge();

    void on_item(const event<value>& item);
    void on_end(const event<value>& done, const metadata& beside);
    void note_health(const attempt& ended, const act::error& error);
    void on_failure(const attempt& ended, const act::error& error);
    /// Cancels all but `winner`, which may be null.
    void cancel_others(const attempt* winner) noexcept;
    void end(const attempt* winner) noexcept;

    std::shared_ptr<balancer> set_;
    balancer::call_list::iterator place_;
    any_ticket caller_;
    std::string method_;
    byte_buffer arguments_;
    metadata metadata_;
    std::shared_ptr<item_writer> items_;
    result_relay relay_;
    recent_latency& latency_;

    std::vector<attempt> running_;
    std::vector<shared_replica> tried_;
    std::size_t failures_ = 0;
    clock::duration hedge_delay_{};
    alarm next_attempt_;
    bool is_safe_;
    bool reads_items_;
    bool has_ended_ = false;
};

} // namespace act::rpc::detail

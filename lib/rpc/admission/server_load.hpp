#pragma once

#include "rpc/admission/call_scheduler.hpp"

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/alarm.hpp>

#include <deque>
#include <memory>
#include <optional>

namespace act::rpc::detail {

/// One peer's calls that have started, and whose work is not over.
struct peer_work {
    explicit peer_work(std::shared_ptr<act::detail::memory_budget> budget) noexcept
        : bytes{std::move(budget)}
    {
    }

    std::size_t calls = 0;
    act::detail::memory_charge bytes;
};

/// What one of those calls counts for.
struct call_work {
    token operation;
    method_load* load = nullptr;
    std::size_t bytes = 0;
};

/// The load on one server, or on a client that has methods. Its peers share it.
class server_load {
public:
    server_load(const initiator& loop, std::size_t max_concurrent,
                std::shared_ptr<act::detail::memory_budget> budget);

    [[nodiscard]] call_scheduler& scheduler() const noexcept { return *scheduler_; }

    // Calls that are in flight

    /// Whether `max_concurrent`, `max_pending` and the shares of both allow `from` one more call.
    [[nodiscard]] bool has_room_for(const peer_work& from) noexcept;
    /// Whether `from` has at least the average number of calls in flight.
    [[nodiscard]] bool is_heavy(const peer_work& from) const noexcept
    {
        return from.calls * busy_peers_ >= running_;
    }

    /// Whether `from`, with one more call, has at most half of its part of `queue`.
    [[nodiscard]] bool is_light(const peer_work& from, const latency_model& queue) const noexcept
    {
        return 2 * (from.calls + 1) * (busy_peers_ + (from.calls == 0 ? 1 : 0)) <=
               queue.in_flight();
    }

    void begin(peer_work& from, std::size_t bytes) noexcept
    {
        ++running_;
        busy_peers_ += from.calls++ == 0 ? 1 : 0;
        add_bytes(from, bytes);
    }

    void add_bytes(peer_work& from, std::size_t bytes) noexcept
    {
        running_bytes_ += bytes;
        from.bytes.add(bytes);
    }

    [[nodiscard]] std::size_t running_bytes() const noexcept { return running_bytes_; }

    void end(peer_work& from, const call_work& ended) noexcept
    {
        if (--running_ == 0) {
            scheduler_->stop_watching();
        }
        busy_peers_ -= --from.calls == 0 ? 1 : 0;
        running_bytes_ -= ended.bytes;
        from.bytes.remove(ended.bytes);
        ended.load->latency.end();
        ended.load->pacer.count_end();
        scheduler_->on_call_ended(*ended.load);
    }

    /// The call has ended early. It counts until its method has given the ticket back.
    void end_when_returned(const std::shared_ptr<peer_work>& from, const call_work& ended);
    /// Looks at up to `count` of those.
    void collect_returned(std::size_t count) noexcept
    {
        if (unreturned_) [[unlikely]] {
            collect_some(count);
        }
    }

    /// Looks at many, unless that was done a moment ago. False if it did not.
    bool collect_all() noexcept;

    // Calls that wait

    /// The loop's time that the waiting calls of all peers are expected to take.
    clock::duration backlog{};
    std::size_t waiting_peers = 0;

    /// A call that had `time` was refused because of a queue. For a while, calls like it are let in
    /// only if the queue is short. That keeps them clear of their deadlines, as CoDel does.
    void note_shed(timeout time, const method_load& load) noexcept;
    [[nodiscard]] bool is_shedding(timeout time) const noexcept
    {
        return scheduler_->now() < shedding_until_ && time.duration() / 2 <= shed_time_;
    }

    // Memory

    /// Updates the loop's statistics, and has freed memory go back to the system soon.
    void note_activity() noexcept;
    /// The server is drained or destroyed, and must not keep `io.run()` going.
    void settle() noexcept;
    void reopen() noexcept { is_settled_ = false; }

private:
    struct unreturned {
        std::shared_ptr<peer_work> from;
        call_work work;
    };

    void collect_some(std::size_t count) noexcept;
    void tidy() noexcept;
    void report_bytes(std::size_t bytes) noexcept;

    initiator loop_;
    std::shared_ptr<call_scheduler> scheduler_;

    std::size_t max_concurrent_;
    std::size_t running_ = 0;
    std::size_t running_bytes_ = 0;
    std::size_t busy_peers_ = 0;
    /// Until then, some of `max_concurrent` is kept for peers that hold little.
    time_point contended_until_;
    std::optional<std::deque<unreturned>> unreturned_;
    time_point next_collection_;

    time_point shedding_until_;
    clock::duration shed_time_{};

    std::shared_ptr<act::detail::memory_budget> budget_;
    std::size_t reported_bytes_ = 0;
    int quiet_periods_ = 0;
    bool is_settled_ = false;
    alarm tidying_;
    alarm shutdown_;
};

} // namespace act::rpc::detail

#pragma once

#include "nats/cancelled_keys.hpp"
#include "nats/reply_subject.hpp"
#include "nats/served_calls.hpp"
#include "nats/translator.hpp"

#include <act/rpc/detail/method_table.hpp>

#include <memory>
#include <vector>

namespace act::nats::detail {

/// Hands a server the requests on its subjects, and publishes its replies.
///
/// Requests wait here until the session reads, so one that expires or is cancelled meanwhile never
/// runs. Calls go on when the broker is lost: their callers may be on another node.
class serving final : public translator, public rpc::detail::method_watcher {
public:
    serving(const initiator& loop, const broker& through, const std::string& subject,
            const rpc::options& bounds, const service_options& chosen);
    ~serving() override { close(); }

    /// It owns nothing, and lasts as long as this object: a connection owns that.
    [[nodiscard]] const std::shared_ptr<serving>& handle() const noexcept { return handle_; }

    void wait_ready(ticket<void> ready);
    void stop();

    void on_bound(std::optional<std::string_view> name) override;
    void on_drain() override;

private:
    void on_frame(const frame_out& sent) override;
    bool on_written() override;
    void on_news() override;
    void on_read() override;
    void wind_up() override;
    [[nodiscard]] bool has_wound_up() const noexcept override;

    /// False if no letter waits.
    bool refill();
    void take_cancels();
    /// True if it was a request, and has gone to the session.
    bool take(const letter& next, const moment& now);
    void pass_on_trace(std::uint64_t id, header_list headers);
    [[nodiscard]] timeout time_left(const letter& request, const reply_subject& caller,
                                    const moment& now) const;
    /// Adds to a timeout that the wall clock had a part in it, if so.
    [[nodiscard]] act::error with_clock_named(act::error error, std::string_view reply,
                                              time_point arrived) const;
    [[nodiscard]] act::error refusal_for(std::string_view method, std::string_view params);

    void answer_with(std::string_view reply, act::error error, std::uint64_t tries = 0);
    void cancel_call(std::uint64_t id);

    service_options options_;
    timeout call_timeout_;
    served_calls calls_;
    std::vector<ticket<void>> waiters_;
    bool is_leaving_ = false;
    bool is_winding_up_ = false;
    bool has_left_ = false;
    /// Since the last mark that was made while winding up.
    bool has_answered_ = false;

    letter_batch arrived_;
    std::size_t next_ = 0;
    letter_batch cancels_;
    cancelled_keys cancelled_;
    std::size_t helping_ = 1;
    bool helping_was_full_ = false;
    time_point last_helping_;

    std::shared_ptr<serving> handle_{this, [](serving*) {}};
};

} // namespace act::nats::detail

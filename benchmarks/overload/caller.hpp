#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace bench::overload {

using clock = std::chrono::steady_clock;

/// The timeout of a call that is not meant to run out of time.
inline constexpr std::chrono::seconds long_timeout{30};

/// No two calls have the same reply, so one that reaches the wrong caller is noticed.
constexpr std::uint64_t reply_to(std::uint64_t call)
{
    return ~call;
}

/// One connection's calls, in an open loop: each is made when it is due, whether or not the earlier
/// ones were answered. Its deadline and its latency count from then, even if the client is late.
class caller {
public:
    /// A call that succeeded within its deadline. The times are since the start of the run.
    struct success {
        clock::duration due;
        clock::duration ended;
    };

    using starter = std::function<void(std::uint64_t call, clock::time_point deadline)>;
    using waiter = std::function<void(clock::time_point until)>;

    caller(std::vector<clock::duration> due, clock::duration timeout);

    /// Makes each call, and returns when all have ended. `wait` passes replies to `finish` until
    /// the given time at the latest.
    void run(const starter& start, const waiter& wait);

    /// Has no `reply` if the call was refused or ran out of time.
    void finish(std::uint64_t call, std::optional<std::uint64_t> reply);

    /// In the order in which they ended.
    [[nodiscard]] const std::vector<success>& successes() const { return successes_; }
    [[nodiscard]] bool all_succeeded() const { return successes_.size() == due_.size(); }

private:
    void drain(const waiter& wait) const;

    std::vector<clock::duration> due_;
    clock::duration timeout_;
    clock::time_point origin_;
    std::vector<bool> ended_; ///< With one more, for the call that opens the connection.
    std::size_t pending_ = 0;
    std::vector<success> successes_;
};

} // namespace bench::overload

#pragma once

#include <act/proactor/initiator.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace act {

enum class driven_by : std::uint8_t {
    own_thread,
    spin_once, ///< The thread that calls `spin_once` is the loop's.
};

struct thread_group_options {
    driven_by driver = driven_by::own_thread;
    /// Pins its own thread to this core.
    std::optional<std::size_t> core = {};
};

/// A named loop that runs callbacks, one at a time. Its own thread takes the name, as far as the
/// system allows.
///
/// On its own thread, an exception from a callback shuts the group down, and `wait_for_shutdown`
/// throws it. Otherwise it leaves through `spin_once`, which may be called again.
///
/// In the child of a `fork`, `loop`, `call`, `spin_once` and `wait_for_shutdown` throw
/// `act::system_error` with `errc::unsupported`.
class thread_group {
public:
    using executor_type = initiator::executor_type;

    /// Throws `act::system_error` if the thread cannot be started or pinned.
    explicit thread_group(std::string name, const thread_group_options& chosen = {});
    thread_group(const thread_group&) = delete;
    thread_group& operator=(const thread_group&) = delete;

    /// Waits for the turn that is under way, unless that is the caller, and destroys the pending
    /// handlers uncalled. To deliver their events, call `shutdown` and `wait_for_shutdown` first.
    ~thread_group();

    [[nodiscard]] executor_type get_executor() const { return loop().get_executor(); }

    [[nodiscard]] const std::string& name() const noexcept;

    /// Any thread may copy it, or make a subscriber with it. Copies may outlive the group.
    [[nodiscard]] const initiator& loop() const;

    /// Runs `function()` on the loop's thread, and gives its result or its exception. Throws
    /// `act::system_error` with `errc::shut_down` if the group's own thread has ended.
    template <std::invocable Function>
    std::invoke_result_t<Function> call(Function function)
    {
        std::packaged_task<std::invoke_result_t<Function>()> task{std::move(function)};
        auto result = task.get_future();
        dispatch(std::move(task));
        return result.get();
    }

    /// For a group that is `driven_by::spin_once`: waits up to `max_wait` for work, and takes one
    /// turn of the loop. False once the group is shut down and has delivered its last event.
    bool spin_once(timeout max_wait = std::chrono::seconds::zero());

    /// Ends all the group's operations as `errc::shut_down`. Any thread.
    void shutdown();

    /// Waits until the group is shut down and has delivered its last event; false if `max_wait`
    /// runs out first. It spins a group that has no thread. In a callback of this group it
    /// throws `std::errc::resource_deadlock_would_occur`.
    bool wait_for_shutdown(timeout max_wait = timeout::never());

private:
    class state;

    void dispatch(detail::unique_function<void()> task);

    /// Throws in the child of a fork. The result outlives a callback that destroys the group.
    [[nodiscard]] std::shared_ptr<state> own_state() const;

    std::shared_ptr<state> state_;
};

} // namespace act

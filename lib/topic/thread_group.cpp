#include <act/topic/thread_group.hpp>

#include "proactor/io_thread.hpp"
#include "proactor/waiting.hpp"

#include <act/asio.hpp>
#include <act/core/alarm.hpp>
#include <act/core/detail/process_epoch.hpp>

#include ACT_ASIO_HEADER(post.hpp)
#include <fmt/format.h>

#include <condition_variable>
#include <mutex>
#include <stdexcept>

#include <pthread.h>
#include <sched.h>

namespace act {

class thread_group::state : public std::enable_shared_from_this<state> {
public:
    explicit state(std::string group_name) : name{std::move(group_name)} { release_.at_shutdown(); }

    [[nodiscard]] bool has_thread() const noexcept { return has_thread_; }

    void start_thread()
    {
        runner.start([this, keep = shared_from_this()] {
            constexpr std::size_t longest_name = 15;
            pthread_setname_np(pthread_self(), name.substr(0, longest_name).c_str());
            run_to_end();
        });
        has_thread_ = true;
    }

    void pin(std::size_t core)
    {
        cpu_set_t only{};
        CPU_SET(core, &only); // It ignores a core out of range, and an empty set is refused.
        if (const int error = pthread_setaffinity_np(runner.native_handle(), sizeof only, &only)) {
            throw system_error{{error, std::system_category()},
                               fmt::format("cannot pin '{}' to core {}", name, core)};
        }
    }

    void dispatch(detail::unique_function<void()> task)
    {
        if (!has_thread() || is_inside()) {
            task();
            return;
        }
        const std::scoped_lock held{mutex_};
        if (ended_) {
            throw system_error{errc::shut_down};
        }
        asio::post(io_, std::move(task));
    }

    bool spin_once(time_point deadline)
    {
        check_outside();
        if (io_.poll_one() == 0) {
            io_.run_one_until(deadline);
        }
        return !io_.stopped();
    }

    bool wait_for_thread(time_point deadline)
    {
        check_outside();
        std::unique_lock held{mutex_};
        const bool ended = detail::wait_until(changed_, held, deadline, [this] { return ended_; });
        if (ended && thrown_) {
            std::rethrow_exception(std::exchange(thrown_, nullptr));
        }
        return ended;
    }

    const std::string name;
    const detail::process_epoch epoch;
    detail::io_thread runner;

private:
    [[nodiscard]] bool is_inside() noexcept { return io_.get_executor().running_in_this_thread(); }

    void check_outside()
    {
        if (is_inside()) {
            throw system_error{std::make_error_code(std::errc::resource_deadlock_would_occur)};
        }
    }

    void run_catching()
    {
        runner.run([this](std::exception_ptr thrown) {
            runner.loop().shutdown();
            const std::scoped_lock held{mutex_};
            if (!thrown_) {
                thrown_ = std::move(thrown);
            }
        });
    }

    void run_to_end()
    {
        run_catching();
        {
            const std::scoped_lock held{mutex_};
            ended_ = true;
        }
        changed_.notify_all();
        run_catching(); // For a call that came just before the end.
    }

    asio::io_context& io_ = runner.io();
    alarm release_{runner.loop(), [this] { runner.release(); }};
    bool has_thread_ = false;

    std::mutex mutex_;
    std::condition_variable changed_;
    bool ended_ = false;
    std::exception_ptr thrown_;
};

thread_group::thread_group(std::string name, const thread_group_options& chosen)
    : state_{std::make_shared<state>(std::move(name))}
{
    if (chosen.driver == driven_by::own_thread) {
        state_->start_thread();
    } else if (chosen.core) {
        throw std::invalid_argument{"only a thread group with its own thread can be pinned"};
    }
    if (chosen.core) {
        try {
            state_->pin(*chosen.core);
        } catch (...) {
            state_->runner.close();
            throw;
        }
    }
}

thread_group::~thread_group()
{
    state_->epoch.is_inherited() ? detail::never_destroy(state_) : state_->runner.close();
}

std::shared_ptr<thread_group::state> thread_group::own_state() const
{
    if (state_->epoch.is_inherited()) {
        throw system_error{detail::inherited_error("thread_group")};
    }
    return state_;
}

const std::string& thread_group::name() const noexcept
{
    return state_->name;
}

const initiator& thread_group::loop() const
{
    return own_state()->runner.loop();
}

void thread_group::dispatch(detail::unique_function<void()> task)
{
    own_state()->dispatch(std::move(task));
}

bool thread_group::spin_once(timeout max_wait)
{
    if (state_->has_thread()) {
        throw std::logic_error{"a thread group with its own thread cannot be spun"};
    }
    return own_state()->spin_once(max_wait.after(clock::now()));
}

void thread_group::shutdown()
{
    if (!state_->epoch.is_inherited()) {
        state_->runner.shutdown();
    }
}

bool thread_group::wait_for_shutdown(timeout max_wait)
{
    const time_point deadline = max_wait.after(clock::now());
    const std::shared_ptr<state> group = own_state();
    if (group->has_thread()) {
        return group->wait_for_thread(deadline);
    }
    while (group->spin_once(deadline)) {
        if (clock::now() >= deadline) {
            return false;
        }
    }
    return true;
}

} // namespace act

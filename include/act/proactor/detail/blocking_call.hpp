#pragma once

#include <act/proactor/initiator.hpp>

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace act::detail {

/// The state that a blocked thread shares with the loop. The loop uses the caller's stack from the
/// start until the last claim is released, and never otherwise.
class blocking_call final : shutdown_signal::watcher {
public:
    using starter = unique_function<void(const initiator&, blocking_call&, const options&)>;

    /// Runs `start` on the loop and waits for its claims. Rethrows what `start` throws. Returns the
    /// error to report if no handler wrote an event.
    [[nodiscard]] static act::error run(const initiator& loop, starter start, options chosen);

    /// Keeps the caller waiting.
    void claim() noexcept;
    void release() noexcept;

private:
    enum class stage : std::uint8_t { posted, started, finished };

    void start_on(const initiator& loop, const starter& start, options chosen);
    void wait();
    void loop_ending() noexcept override;
    void cancel_if_not_started(const std::unique_lock<std::mutex>& held, errc reason) noexcept;

    time_point deadline_;
    std::exception_ptr exception_;

    std::mutex mutex_;
    std::condition_variable finished_;
    stage stage_ = stage::posted;
    int claims_ = 0;
    act::error start_error_;
};

/// Writes its event on the stack of a waiting thread, which goes on once this is destroyed.
template <class T>
class blocking_handler {
public:
    using runs_once = void;

    blocking_handler(blocking_call& call, std::optional<event<T>>& result) noexcept
        : call_{&call}, result_{&result}
    {
        call.claim();
    }

    void operator()(event<T>&& done) { result_->emplace(std::move(done)); }

private:
    struct release_claim {
        void operator()(blocking_call* call) const noexcept { call->release(); }
    };

    std::unique_ptr<blocking_call, release_claim> call_;
    std::optional<event<T>>* result_;
};

} // namespace act::detail

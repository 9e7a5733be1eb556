#pragma once

#include <act/asio.hpp>
#include <act/core/alarm.hpp>
#include <act/proactor/detail/asio_scope.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

namespace act::rpc::detail {

/// Runs coroutines as `asio::co_spawn` does, but has each spawn serve one after another: a spawn
/// costs several times what the rest of a call does.
///
/// A spawn keeps `io.run()` from returning, so idle workers last only while another is busy.
class coroutine_pool : public std::enable_shared_from_this<coroutine_pool> {
public:
    /// Once `*owner_destroyed` is set or destroyed, the coroutines are destroyed and not resumed.
    coroutine_pool(const initiator& loop, const std::shared_ptr<const bool>& owner_destroyed);

    /// Runs `make_job(ticket)`, a coroutine that is to complete the ticket. Its exception fails the
    /// ticket, whose stop reaches it as a terminal cancellation. What it awaits is a child.
    template <class MakeJob>
    void start(const initiator& loop, any_ticket work, MakeJob make_job)
    {
        const std::shared_ptr<worker> added = has_idle() ? nullptr : spawn();
        worker& chosen = added ? *added : *idle_.back();
        chosen.job = make_job(chosen.scope->work());
        chosen.take(std::move(work));
        if (chosen.resume) {
            resume_last_idle();
        }
        loop.note_suspension();
    }

    /// A job is about to complete its ticket with a result of this size. Any thread.
    void note_result(std::size_t bytes) noexcept
    {
        if (constexpr std::size_t large = 16 << 10; bytes > large) [[unlikely]] {
            has_large_result_.store(true, std::memory_order_relaxed);
        }
    }

private:
    struct worker {
        explicit worker(const initiator& loop);
        worker(const worker&) = delete;
        worker& operator=(const worker&) = delete;
        ~worker() { scope->end(); }

        void take(any_ticket&& next);
        void fail(const std::exception_ptr& thrown) const;

        std::shared_ptr<act::detail::asio_scope> scope;
        asio::awaitable<void> job;
        /// While idle. It owns the worker, through the spawn's completion handler.
        act::detail::unique_function<void()> resume;
        /// Of `scope`, while it was idle before its first job. Zero if it never was.
        long own_references = 0;
    };

    class busy_worker;

    [[nodiscard]] bool has_idle();
    [[nodiscard]] std::shared_ptr<worker> spawn();
    static asio::awaitable<void> run(std::shared_ptr<coroutine_pool> all, worker& own);
    [[nodiscard]] asio::awaitable<void> wait_idle(worker& own);
    void resume_last_idle();
    void stop_idle();
    void send_large_result();

    initiator loop_;
    std::atomic<bool> has_large_result_ = false;
    std::weak_ptr<const bool> owner_destroyed_;
    std::vector<worker*> idle_;
    std::size_t busy_ = 0;
    alarm all_idle_;
    alarm loop_closing_;
};

} // namespace act::rpc::detail

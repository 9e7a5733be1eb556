#pragma once

#include <act/asio.hpp>
#include <act/core/any_ticket.hpp>
#include <act/core/detail/exemption.hpp>
#include <act/proactor/detail/asio_driver.hpp>

#include ACT_ASIO_HEADER(cancellation_signal.hpp)

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

namespace act {
class initiator;
}

namespace act::detail {

/// What to do with a wait that can be cancelled only through a pointer to its I/O object, which may
/// have been destroyed.
enum class unknown_object : bool { cancel, leave };

/// As `to_error`, for the coroutine that has `work`. Where several of its branches have thrown, it
/// is the error of the one that Asio kept.
[[nodiscard]] act::error error_of_coroutine(const std::exception_ptr& thrown,
                                            const any_ticket& work);

/// The end of a write that an `asio::ssl::stream` made to the stream below it.
template <class Step>
concept tls_write_step = requires(Step step) {
    step.handler_.stream_;
    step.handler_.handler_.core_.pending_write_;
    step.handler_.handler_.next_layer_.lowest_layer();
};

/// What the steps of one Asio operation, or of one coroutine, share: the ticket that they work for,
/// the way to cancel them, and whether they may still run.
class asio_scope {
public:
    explicit asio_scope(std::shared_ptr<asio_driver> driver) noexcept : driver_{std::move(driver)}
    {
    }

    [[nodiscard]] static std::shared_ptr<asio_scope> make(std::shared_ptr<asio_driver> driver);
    [[nodiscard]] static std::shared_ptr<asio_scope> make(const initiator& loop);

    /// Takes `work` for `self`. A stop of `work` becomes a terminal cancellation.
    static void begin(const std::shared_ptr<asio_scope>& self, any_ticket&& work);

    /// Call it once no step will run. It clears the slot, whose handler may own this scope.
    void end() noexcept
    {
        work_ = {};
        adopter_ = {};
        signal_.slot().clear();
    }

    /// Has the steps stop when `*retired` is set or destroyed, and not with the ticket's group.
    void stop_with(const std::shared_ptr<const bool>& retired) noexcept
    {
        owner_ = retired;
        owner_is_retired_ = retired.get();
    }

    /// Has what the steps await be children of the present ticket's operation.
    void adopt_awaited() noexcept { adopter_ = work_.token(); }
    /// That operation, or the null token.
    [[nodiscard]] token adopter() const noexcept { return adopter_; }
    /// On the loop. The parent for an operation that a step awaits now, or the null token. A step
    /// that goes on after a cancel is cleaning up, and what it awaits then must not be refused.
    [[nodiscard]] token parent_for_awaited() const;
    /// Any thread. An operation of another loop cannot be a child, but it can keep the deadline.
    [[nodiscard]] timeout limit_for_awaited(timeout own) const;

    /// On the loop. Grows with each executor of this scope that exists.
    [[nodiscard]] static long count_references(const std::shared_ptr<asio_scope>& self) noexcept;

    /// Has what the steps start count as work that was admitted.
    void exempt_steps() noexcept { exempt_on_ = driver_->state().get(); }
    /// For as long as a step runs.
    [[nodiscard]] exemption enter_step() const noexcept
    {
        return {driver_->state().get(),
                exempt_on_ != nullptr ? admission::admitted_work : admission::new_work, adopter_};
    }

    /// The loop on which the steps are exempt, or null.
    [[nodiscard]] const scheduler* exempt_on() const noexcept { return exempt_on_; }

    [[nodiscard]] asio_driver& driver() const noexcept { return *driver_; }
    [[nodiscard]] asio::cancellation_slot slot() noexcept { return signal_.slot(); }
    [[nodiscard]] any_ticket& work() noexcept { return work_; }

    /// On the loop. False once what the steps use may be gone.
    [[nodiscard]] bool may_run() const noexcept
    {
        if (owner_is_retired_ != nullptr) {
            return !owner_.expired() && !*owner_is_retired_ && !driver_->state()->is_closed();
        }
        return !work_.is_muted() && !was_muted_;
    }

    /// Whether this thread is passing a cancellation on, which must get through in any case.
    [[nodiscard]] bool is_cancelling_here() const noexcept
    {
        return cancelling_thread_.load(std::memory_order_relaxed) == this_thread();
    }

    /// On the loop. Runs one step, unless `may_run()` is false.
    template <class Step>
    void run(Step& step)
    {
        if (!may_run()) [[unlikely]] {
            drop_step();
            return;
        }
        // Part of a TLS record may be out, and whatever followed would be garbage to the peer.
        if constexpr (tls_write_step<Step>) {
            if (work_.stopped()) [[unlikely]] {
                shut_down_sending(step.handler_.handler_.next_layer_.lowest_layer());
            }
        }
        const exemption for_step = enter_step();
        std::move(step)();
    }

    /// Any thread. Keeps `self` alive, and the loop's context running for as long as steps may run.
    [[nodiscard]] static std::shared_ptr<asio_scope>
    with_tracked_work(const std::shared_ptr<asio_scope>& self);

    /// Counts one of this library's operations that a step is waiting for.
    struct awaited_operation {
        void operator()(asio_scope* scope) const noexcept { --scope->awaited_; }
    };

    [[nodiscard]] std::unique_ptr<asio_scope, awaited_operation> count_awaited() noexcept
    {
        ++awaited_;
        return std::unique_ptr<asio_scope, awaited_operation>{this};
    }

    /// Whether a stop in the middle of a TLS write made this shut the socket down for sending.
    [[nodiscard]] bool broke_stream() const noexcept { return broke_stream_; }

private:
    class cancel_hook;
    struct tracked_work;

    template <class Socket>
    void shut_down_sending([[maybe_unused]] Socket& socket) noexcept
    {
        if constexpr (requires { Socket::shutdown_send; }) {
            asio_error_code ignored;
            socket.shutdown(Socket::shutdown_send, ignored);
            broke_stream_ = true;
        }
    }

    void cancel(unknown_object otherwise) noexcept;
    void drop_step() noexcept;

    std::shared_ptr<asio_driver> driver_;
    asio::cancellation_signal signal_;
    any_ticket work_;
    token adopter_;
    std::weak_ptr<const bool> owner_;
    const bool* owner_is_retired_ = nullptr;
    const scheduler* exempt_on_ = nullptr;
    std::atomic<const void*> cancelling_thread_ = nullptr;
    std::mutex tracked_mutex_;
    std::weak_ptr<tracked_work> tracked_;
    std::atomic<std::size_t> awaited_ = 0;
    bool was_muted_ = false;
    bool broke_stream_ = false;
};

} // namespace act::detail

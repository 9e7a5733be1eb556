#include "spinner.hpp"

#include <act/proactor/detail/asio_driver.hpp>

#include <asio/execution/outstanding_work.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>
#include <asio/steady_timer.hpp>

#include <array>
#include <atomic>
#include <optional>

namespace act::detail {
namespace {

using io_executor = asio::io_context::executor_type;

struct turn_memory {
    alignas(std::max_align_t) std::array<std::byte, 128> bytes;
};

/// Hands out the same block each time, since only one turn is ever posted.
template <class T>
struct turn_allocator {
    using value_type = T;

    explicit turn_allocator(turn_memory& block) noexcept : memory{&block} {}

    template <class Other>
    turn_allocator(const turn_allocator<Other>& other) noexcept : memory{other.memory}
    {
    }

    [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept
    {
        static_assert(sizeof(T) <= sizeof(turn_memory));
        return reinterpret_cast<T*>(memory);
    }

    void deallocate(T* /*block*/, std::size_t /*one*/) const noexcept {}

    friend bool operator==(turn_allocator, turn_allocator) = default;

    turn_memory* memory;
};

/// Follows the steady clock, with one Asio timer for all deadlines.
class real_time_driver final : public asio_driver,
                               public std::enable_shared_from_this<real_time_driver> {
public:
    real_time_driver(const asio::any_io_executor& executor, const limits& bounds)
        : asio_driver{executor, bounds}, timer_{executor}
    {
        if (executor.target_type() == typeid(io_executor)) {
            io_ = *executor.target<io_executor>();
        }
    }

    time_point now() noexcept override { return clock::now(); }

    void wake() noexcept override
    {
        if (!turn_posted_.exchange(true, std::memory_order_acq_rel)) {
            posted_turn turn{shared_from_this()};
            // A type-erased executor would not use the turn's own memory.
            io_ ? asio::post(*io_, turn_in_place{std::move(turn)})
                : asio::post(executor(), std::move(turn));
        }
    }

    void expect_input(clock::duration spin) noexcept override { spinner_.on_input(now(), spin); }

    void close() noexcept override
    {
        state()->close();
        disarm();
        work_.reset();
    }

private:
    struct posted_turn {
        std::shared_ptr<real_time_driver> driver;

        void operator()() const
        {
            driver->turn_posted_.exchange(false, std::memory_order_acq_rel);
            driver->take_turn();
        }
    };

    struct turn_in_place : posted_turn {
        using allocator_type = turn_allocator<void>;

        [[nodiscard]] allocator_type get_allocator() const noexcept
        {
            return allocator_type{driver->turn_memory_};
        }
    };

    void take_turn()
    {
        state()->forget_turn_request();
        if (!can_take_turn()) {
            return; // A handler is polling its own io_context; the turn that it is in goes on.
        }
        const settle_on_exit settle{*this};
        dispatcher::turn turn{*state()};
        turn.read_clock();
        turn.dispatch();
    }

    void settle() noexcept override
    {
        if (state()->is_closed()) {
            return;
        }
        // With a turn always posted, Asio polls the sockets and does not sleep.
        if (spinner_.is_spinning() && spinner_.keep_spinning(now())) {
            wake();
        }
        const bool pending = state()->pending() != 0;
        if (!pending) {
            work_.reset();
        } else if (!work_) {
            work_ = asio::prefer(executor(), asio::execution::outstanding_work.tracked);
        }
        // A timer that is set too early stays set: one spare turn costs less than moving it often.
        const std::optional<time_point> next = state()->next_deadline();
        if (next && (!armed_for_ || *next < *armed_for_)) {
            arm(*next);
        } else if (!next && !pending) {
            disarm();
        }
    }

    void arm(time_point when)
    {
        armed_for_ = when;
        timer_.expires_at(when);
        timer_.async_wait([self = shared_from_this(), when](std::error_code replaced) {
            if (!replaced && self->armed_for_ == when) {
                self->armed_for_.reset();
                self->take_turn();
            }
        });
    }

    void disarm()
    {
        if (std::exchange(armed_for_, std::nullopt)) {
            timer_.cancel();
        }
    }

    std::optional<io_executor> io_;
    turn_memory turn_memory_{};
    spinner spinner_;
    asio::steady_timer timer_;
    std::optional<time_point> armed_for_;
    std::optional<asio::any_io_executor> work_;
    std::atomic<bool> turn_posted_ = false;
};

} // namespace

std::shared_ptr<asio_driver> asio_driver::make(const asio::any_io_executor& executor,
                                               const limits& bounds)
{
    return std::make_shared<real_time_driver>(executor, bounds);
}

asio_driver::asio_driver(asio::any_io_executor executor, const limits& bounds)
    : executor_{std::move(executor)}, state_{std::make_shared<dispatcher>(*this, bounds)}
{
}

bool asio_driver::can_take_turn() const noexcept
{
    if (state_->is_closed() || state_->turn_is_on_this_thread()) {
        return false;
    }
    state_->check_thread();
    return initiations_ == 0 && !state_->is_notifying();
}

} // namespace act::detail

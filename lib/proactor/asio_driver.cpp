#include <act/proactor/detail/asio_driver.hpp>

#include "proactor/asio_internals.hpp"
#include "proactor/driver_factory.hpp"
#include "proactor/real_time_driver.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(execution/context.hpp)
#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(query.hpp)

namespace act::detail {
namespace {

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

} // namespace

struct asio_driver::posted_turn {
    std::shared_ptr<asio_driver> driver;

    void operator()() const
    {
        driver->turn_posted_.exchange(false, std::memory_order_acq_rel);
        driver->take_turn();
    }
};

struct asio_driver::turn_in_place : posted_turn {
    using allocator_type = turn_allocator<void>;

    [[nodiscard]] allocator_type get_allocator() const noexcept
    {
        return allocator_type{driver->turn_memory_};
    }
};

std::shared_ptr<asio_driver> asio_driver::make(const asio::any_io_executor& executor,
                                               const limits& bounds)
{
    asio::execution_context& context = asio::query(executor, asio::execution::context);
    std::shared_ptr<asio_driver> made =
        asio::has_service<driver_factory>(context)
            ? asio::use_service<driver_factory>(context).make(executor)
            : make_real_time_driver(executor);
    // Not in the constructor, since a demultiplexer asks its driver for a key.
    made->demultiplexer_.emplace(*made, bounds);
    return made;
}

asio_driver::asio_driver(asio::any_io_executor executor) : executor_{std::move(executor)}
{
    if (executor_.target_type() == typeid(io_executor)) {
        io_ = *executor_.target<io_executor>();
    }
}

void asio_driver::wake() noexcept
{
    if (!turn_posted_.exchange(true, std::memory_order_acq_rel)) {
        posted_turn turn{shared_from_this()};
        // A type-erased executor would not use the turn's own memory.
        io_ ? asio::post(*io_, turn_in_place{std::move(turn)})
            : asio::post(executor_, std::move(turn));
    }
}

void asio_driver::check_thread() noexcept
{
    if (!thread_.may_use(*state())) {
        fatal("a proactor was used outside its thread or strand; asio::post the call to "
              "loop.get_executor(), or start act's operation with an Asio token");
    }
}

unique_function<bool()> asio_driver::watch_handler()
{
    return watch_current_handler();
}

void asio_driver::take_turn()
{
    if (can_take_turn()) {
        const settle_on_exit settle{*this};
        demultiplexer().run_turn();
    } else {
        // A handler is polling its own io_context. Its turn goes on, and asks again at its end.
        state()->forget_turn_request();
    }
}

} // namespace act::detail

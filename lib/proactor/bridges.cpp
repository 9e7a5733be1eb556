#include <act/proactor/detail/asio_completion.hpp>
#include <act/proactor/detail/ticket_handler.hpp>

#include <asio/post.hpp>
#include <asio/recycling_allocator.hpp>

namespace act::detail {

void slot_canceller::operator()(asio::cancellation_type type) const
{
    // Total cancellation promises no side effects, which a service may already have had.
    using enum asio::cancellation_type;
    const std::shared_ptr<asio_driver> driver = driver_.lock();
    if (!driver || (type & (terminal | partial)) == none) {
        return;
    }
    if (from_elsewhere_) {
        asio::post(driver->executor(),
                   [loop = driver->state(), target = target_] { loop->cancel(target); });
    } else {
        driver->state()->cancel(target_);
    }
}

void recycle_signal::operator()(asio::cancellation_signal* signal) const noexcept
{
    std::destroy_at(signal);
    asio::recycling_allocator<asio::cancellation_signal>{}.deallocate(signal, 1);
}

void connect_to_signal(any_ticket& work, asio::cancellation_signal& signal)
{
    work.hold();
    work.on_cancel([&signal] { signal.emit(asio::cancellation_type::terminal); });
}

signal_pointer connect_signal(any_ticket& work)
{
    signal_pointer signal{
        std::construct_at(asio::recycling_allocator<asio::cancellation_signal>{}.allocate(1))};
    connect_to_signal(work, *signal);
    return signal;
}

std::exception_ptr to_system_error(const act::error& error)
{
    return std::make_exception_ptr(system_error{error});
}

} // namespace act::detail

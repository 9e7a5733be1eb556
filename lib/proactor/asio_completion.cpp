#include <act/proactor/detail/asio_completion.hpp>

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {

void moved_start_canceller::operator()(asio::cancellation_type type) const
{
    if (const std::shared_ptr<asio_driver> driver = driver_.lock();
        driver && !!(type & supported_)) {
        asio::post(driver->executor(), [loop = driver->state(), target = target_] {
            target->is_cancelled = true;
            loop->cancel(target->issued);
        });
    }
}

void slot_canceller::operator()(asio::cancellation_type type) const
{
    const std::shared_ptr<asio_driver> driver = driver_.lock();
    if (!driver || !(type & supported_)) {
        return;
    }
    if (on_other_executor_) {
        asio::post(driver->executor(),
                   [loop = driver->state(), target = target_] { loop->cancel(target); });
    } else {
        driver->state()->cancel(target_);
    }
}

token parent_of_running_step(const asio_driver& loop)
{
    const token adopter = exemption::adopter_on(*loop.state());
    return adopter && loop.state()->may_adopt_implicitly(adopter) ? adopter : token{};
}

std::exception_ptr to_system_error(const act::error& error)
{
    return std::make_exception_ptr(system_error{error});
}

} // namespace act::detail

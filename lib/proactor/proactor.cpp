#include <act/proactor/proactor.hpp>

namespace act {

proactor::proactor(asio::io_context& io, const limits& bounds) : proactor{io.get_executor(), bounds}
{
}

proactor::proactor(const asio::any_io_executor& executor, const limits& bounds)
    : initiator{detail::asio_driver::make(executor, bounds)}
{
}

proactor::~proactor()
{
    driver()->close();
}

} // namespace act

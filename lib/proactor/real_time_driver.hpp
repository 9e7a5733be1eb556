#pragma once

#include <act/proactor/detail/asio_driver.hpp>

#include <memory>

namespace act::detail {

/// A driver that follows the system's clocks.
[[nodiscard]] std::shared_ptr<asio_driver>
make_real_time_driver(const asio::any_io_executor& executor);

} // namespace act::detail

#pragma once

#include <act/asio.hpp>
#include <act/proactor/detail/asio_driver.hpp>

#include ACT_ASIO_HEADER(execution_context.hpp)

#include <functional>
#include <memory>

namespace act::detail {

/// An execution context that has this service gives its proactors another driver than the
/// real-time one. So code that makes its own proactor needs no change to be simulated.
class driver_factory final : public asio::execution_context::service {
public:
    using key_type = driver_factory;
    static inline asio::execution_context::id id;

    explicit driver_factory(asio::execution_context& context) : service{context} {}

    std::function<std::shared_ptr<asio_driver>(const asio::any_io_executor&)> make;

private:
    void shutdown() override {}
};

} // namespace act::detail

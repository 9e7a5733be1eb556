#pragma once

#include <act/proactor/detail/asio_driver.hpp>
#include <act/sim/detail/timeline.hpp>
#include <act/sim/random_source.hpp>

#include <optional>

namespace act::sim::detail {

/// Gives a proactor a world's clock and random numbers.
class virtual_driver final : public act::detail::asio_driver {
public:
    virtual_driver(const asio::any_io_executor& executor, timeline& time, random_source& random,
                   random_source& trace_ids, timeout lateness, lease world)
        : asio_driver{executor},
          time_{time},
          random_{random},
          trace_ids_{trace_ids},
          lateness_{lateness},
          world_{std::move(world)}
    {
    }

    time_point now() noexcept override { return time_.now(); }
    std::chrono::system_clock::time_point wall_time() noexcept override;
    void fill_random(std::span<std::byte> bytes) override;
    std::uint64_t trace_bits() override { return trace_ids_.bits(); }
    void expect_input(clock::duration /*spin*/) noexcept override {}
    void close() noexcept override;

private:
    void settle() noexcept override;

    timeline& time_;
    random_source& random_;
    random_source& trace_ids_;
    timeout lateness_;
    lease world_;
    std::optional<time_point> deadline_;
    std::optional<timeline::place> wake_up_;
};

} // namespace act::sim::detail

#pragma once

#include <act/core/timeout.hpp>

namespace act {

/// All that a demultiplexer needs from the outside: the time, and a way to ask for a turn.
class driver {
public:
    driver() = default;
    driver(const driver&) = delete;
    driver& operator=(const driver&) = delete;

    /// Never goes backwards.
    [[nodiscard]] virtual time_point now() noexcept = 0;

    /// Asks for a turn soon, but not from inside this call. Any thread may call it.
    virtual void wake() noexcept = 0;

protected:
    ~driver() = default;
};

} // namespace act

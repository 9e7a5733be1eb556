#pragma once

#include <act/core/detail/observation.hpp>

#include <system_error>

namespace act::detail {

struct record;

/// Hears of each start and end on one loop. Its members start and end no operation.
class observer {
public:
    /// Whether `ended` does anything. If not, work that is never pending need not be reported.
    [[nodiscard]] virtual bool keeps_history() const noexcept = 0;

    /// Fills in the time and the ids.
    virtual void began(observation& fresh, const trace_context& cause) noexcept = 0;

    /// Right before the handler runs. `ended` is null for work that needed no operation.
    virtual void ended(const observation& seen, const record* ended,
                       act::error outcome) noexcept = 0;

    /// The last pending operation has ended.
    virtual void fell_idle() noexcept = 0;

protected:
    ~observer() = default;
};

} // namespace act::detail

#pragma once

#include <act/core/issuer.hpp>

#include <cstdint>

namespace act::detail {

/// Reports a loop's operations to its observer. It is all that an inspector sees of the core.
class tracer {
public:
    explicit tracer(dispatcher& loop) noexcept : loop_{loop} {}

    /// It lives as long as any handle to that loop.
    [[nodiscard]] static tracer& of(const issuer& loop) noexcept { return loop.state()->tracer(); }

    void set_observer(observer* watching) noexcept { loop_.set_observer(watching); }

    /// Has `observer::fell_idle` follow the operations that started before the observer, too.
    void observe_earlier_endings()
    {
        for_each_pending([this](record& earlier) { loop_.side_record_of(earlier); });
    }

    /// Only while there is an observer.
    void begin(record& started, token parent, label name, std::uint64_t serial);

    /// Random bits for a trace's ids.
    [[nodiscard]] std::uint64_t id_bits() const
    {
        return loop_.is_closed() ? 0 : loop_.driver_if_open()->trace_bits();
    }

    [[nodiscard]] timeout time_left(const record& pending) const noexcept
    {
        return loop_.deadlines().time_left(pending);
    }

    /// `visit` must start and end nothing.
    template <class Visit>
    void for_each_pending(Visit visit) const
    {
        if (loop_.is_closed()) {
            return;
        }
        loop_.slots().for_each_in_use([&](record& slot) {
            if (slot.phase != phase::delivered) {
                visit(slot);
            }
        });
        loop_.pointers().for_each(visit);
    }

private:
    friend class trace_scope;

    dispatcher& loop_;
    /// The cause of an operation that has no observed parent.
    trace_context implicit_context_;
};

} // namespace act::detail

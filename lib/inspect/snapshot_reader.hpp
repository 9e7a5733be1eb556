#pragma once

#include <act/core/issuer.hpp>
#include <act/inspect/pending.hpp>

#include <functional>
#include <optional>

namespace act::detail {

/// Reads the pending operations of a loop from its own tables, so that it keeps no list itself.
class snapshot_reader {
public:
    /// Picks operations by when they started.
    using filter = std::function<bool(time_point)>;

    explicit snapshot_reader(const issuer& loop) : loop_{loop}, since_{loop.now()} {}

    [[nodiscard]] const issuer& loop() const noexcept { return loop_; }

    [[nodiscard]] pending_list list(time_point now, const filter& wanted, std::size_t limit) const;
    [[nodiscard]] std::optional<time_point> earliest_start(const filter& wanted) const;

private:
    /// For an operation that was not observed, the latest that it can have been.
    [[nodiscard]] time_point start_of(const record& pending) const noexcept;
    [[nodiscard]] pending_operation describe(const record& pending, time_point now) const;

    issuer loop_;
    time_point since_;
};

} // namespace act::detail

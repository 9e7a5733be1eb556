#pragma once

#include <act/core/detail/dispatcher.hpp>

namespace act::detail {

/// Marks this thread as in a turn. Its end stamps new deadlines, even after an exception.
///
/// A handler may close the dispatcher, which then stays alive until this ends.
class turn {
public:
    explicit turn(dispatcher& loop) noexcept;
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn();

    /// Runs a bounded number of handlers, then the tasks deferred to the turn's end.
    void dispatch();

private:
    void expire_due() noexcept;
    void clean_up() noexcept;

    dispatcher& loop_;
    const scheduler* outer_;
    scope_stack outer_scopes_;
};

} // namespace act::detail

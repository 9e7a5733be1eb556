#pragma once

#include <act/core/issuer.hpp>

namespace act::detail {

/// While it lives, operations with no parent descend from `cause` in a trace. Unlike a parent, that
/// passes on no deadline and no cancel. `loop` must outlive it.
class trace_scope {
public:
    trace_scope(const issuer& loop, const trace_context& cause) noexcept;
    trace_scope(const trace_scope&) = delete;
    trace_scope& operator=(const trace_scope&) = delete;
    ~trace_scope() { current_ = outer_; }

private:
    trace_context& current_;
    trace_context outer_;
};

} // namespace act::detail

#pragma once

#include <act/core/detail/dispatcher.hpp>

namespace act::detail {

/// While it lives, operations with no parent descend from `cause` in a trace. Unlike a parent, that
/// passes on no deadline and no cancel. `loop` must outlive it.
class lineage_scope {
public:
    lineage_scope(dispatcher& loop, const lineage& cause) noexcept
        : loop_{loop}, outer_{loop.exchange_implicit_lineage(cause)}
    {
    }

    lineage_scope(const lineage_scope&) = delete;
    lineage_scope& operator=(const lineage_scope&) = delete;
    ~lineage_scope() { loop_.exchange_implicit_lineage(outer_); }

private:
    dispatcher& loop_;
    lineage outer_;
};

} // namespace act::detail

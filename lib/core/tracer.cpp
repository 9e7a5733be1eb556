#include "core/tracer.hpp"

#include <act/core/detail/trace_scope.hpp>

#include <utility>

namespace act::detail {

void tracer::begin(record& started, token parent, label name, std::uint64_t serial)
{
    const observation* const above = loop_.observed(parent);
    auto* const added = loop_.pool().make<observed_side_record>(started);
    started.side_record = added;
    started.flags.observed = true;
    added->seen.serial = serial;
    added->seen.name.assign(name);
    loop_.observer()->began(added->seen, above != nullptr ? above->own : implicit_context_);
}

trace_scope::trace_scope(const issuer& loop, const trace_context& cause) noexcept
    : current_{tracer::of(loop).implicit_context_}, outer_{std::exchange(current_, cause)}
{
}

} // namespace act::detail

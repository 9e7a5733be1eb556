// How an observer hears of operations, through tests that the hot paths make anyway.

#include <act/core/detail/dispatcher.hpp>

namespace act::detail {

void dispatcher::set_observer(detail::observer* watching) noexcept
{
    observer_ = closed_ ? nullptr : watching;
    update_plain_limit();
}

void dispatcher::observe_earlier_endings()
{
    for_each_pending([this](record& earlier) { extras_of(earlier); });
}

observation* dispatcher::observed(token operation)
{
    const record* const found = operation ? find_any(operation) : nullptr;
    return found != nullptr ? found->observed() : nullptr;
}

void dispatcher::begin_observing(record& started, token parent, label name)
{
    const observation* const above = observed(parent);
    auto* const added = pool_.make<observed_extras>(started);
    started.extras = added;
    started.flags.observed = true;
    added->seen.serial = started_;
    added->seen.name.assign(name);
    observer_->began(added->seen, above != nullptr ? above->own : implicit_context_);
}

} // namespace act::detail

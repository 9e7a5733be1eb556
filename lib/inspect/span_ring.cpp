#include "inspect/span_ring.hpp"

#include "core/tracer.hpp"

namespace act::detail {
namespace {

/// Not zero, far from wrapping, and within what a reader with signed integers takes.
template <class Number>
Number random_id(const issuer& loop)
{
    return (static_cast<Number>(tracer::of(loop).id_bits()) / 4) + 1;
}

/// False for one that started under an earlier inspector, which recorded no trace.
bool has_own_span(const observation& seen) noexcept
{
    return seen.own.span != 0 && !seen.own.remote;
}

} // namespace

span_ring::entry::entry(const observation& noted, const record* of) noexcept : seen{noted}
{
    if (of != nullptr) {
        token = of->token;
        kind = of->typed().token_is;
    }
}

trace_span span_ring::entry::to_span() const
{
    return {.trace = seen.own.trace,
            .id = seen.own.span,
            .parent = seen.parent_span,
            .parent_is_remote = seen.parent_is_remote,
            .exported = seen.exported,
            .label = seen.name.to_string(),
            .token = token,
            .kind = kind,
            .started = seen.started,
            .ended = ended,
            .outcome = outcome};
}

span_ring::span_ring(const issuer& loop, std::size_t capacity)
    : capacity_{capacity},
      epoch_{std::chrono::system_clock::now() -
             std::chrono::floor<std::chrono::system_clock::duration>(loop.now().time_since_epoch())}
{
    if (is_on()) {
        choose_ids(loop);
        entries_.reserve(capacity);
    }
}

void span_ring::choose_ids(const issuer& loop)
{
    next_id_ = random_id<std::uint64_t>(loop);
    track_ = random_id<std::uint32_t>(loop);
    ids_of_ = {};
}

void span_ring::open(const issuer& loop, observation& fresh, const trace_context& cause) noexcept
{
    if (ids_of_.is_inherited()) [[unlikely]] {
        choose_ids(loop); // The parent goes on with the old ones.
    }
    const std::uint64_t id = next_id_++;
    fresh.own = {.trace = id, .span = id, .foreign = cause.foreign};
    if (cause.trace != 0) {
        fresh.own.trace = cause.trace;
        fresh.own.trace_high = cause.trace_high;
        fresh.own.flags = cause.flags;
        fresh.parent_span = cause.span;
        fresh.parent_is_remote = cause.remote;
    }
}

void span_ring::close(const observation& seen, const record* ended, time_point when,
                      errc outcome) noexcept
{
    if (!has_own_span(seen)) {
        return;
    }
    entry added{seen, ended};
    added.ended = when;
    added.outcome = outcome;
    if (entries_.size() < capacity_) {
        entries_.push_back(added);
        return;
    }
    entries_[oldest_] = added;
    oldest_ = oldest_ + 1 != capacity_ ? oldest_ + 1 : 0;
    ++overwritten_;
}

trace span_ring::read(const issuer& loop) const
{
    trace recorded;
    recorded.track = track_;
    recorded.epoch = epoch_;
    recorded.dropped = overwritten_;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        recorded.spans.push_back(entries_[(oldest_ + index) % entries_.size()].to_span());
    }
    tracer::of(loop).for_each_pending([&](const record& each) {
        const observation* const seen = each.observed();
        if (seen == nullptr || !has_own_span(*seen)) {
            return;
        }
        if (recorded.spans.size() - entries_.size() < capacity_) {
            recorded.spans.emplace_back(entry{*seen, &each}.to_span()).ended.reset();
        } else {
            ++recorded.dropped;
        }
    });
    return recorded;
}

} // namespace act::detail

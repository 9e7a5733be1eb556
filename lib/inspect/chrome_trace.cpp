// A trace as JSON.
//
// Operations overlap without nesting, so each is an async slice. An arrow can only join slices of a
// thread's own track, so each start and end is also a tiny slice there: a mark.

#include "inspect/names.hpp"
#include "inspect/quoting.hpp"

#include <act/inspect/trace.hpp>

#include <unistd.h>

#include <algorithm>
#include <ostream>
#include <tuple>
#include <unordered_map>

namespace act {
namespace {

using std::chrono::nanoseconds;

struct marks {
    nanoseconds start{};
    nanoseconds end{};
};

/// An arrow binds to whichever slice is open at its time, so no two marks may share one. Marks that
/// would are moved later, two nanoseconds at a time: starts in order of id, then ends.
/// Perfetto drops an event with a negative time, so marks before the origin move up to it.
std::unordered_map<std::uint64_t, marks> place_marks(const trace& loop, nanoseconds shift)
{
    struct moment {
        time_point when;
        bool is_end;
        std::uint64_t order;
        std::uint64_t id;
    };
    std::vector<moment> moments;
    for (const trace_span& span : loop.spans) {
        moments.push_back({span.started, false, span.id, span.id});
        if (span.ended) {
            moments.push_back({*span.ended, true, moments.size(), span.id});
        }
    }
    std::ranges::sort(moments, {}, [](const moment& each) {
        return std::tie(each.when, each.is_end, each.order);
    });

    std::unordered_map<std::uint64_t, marks> placed;
    nanoseconds first_free{};
    for (const moment& next : moments) {
        const nanoseconds at = std::max(next.when.time_since_epoch() + shift, first_free);
        (next.is_end ? placed[next.id].end : placed[next.id].start) = at;
        first_free = at + nanoseconds{2};
    }
    return placed;
}

std::string arguments_of(const trace_span& span, nanoseconds shift)
{
    std::string text = fmt::format(R"("trace":"{:016x}","span":"{:016x}")", span.trace, span.id);
    if (span.parent != 0) {
        text += fmt::format(R"(,"parent":"{:016x}")", span.parent);
    }
    if (span.token) {
        text += fmt::format(R"(,"token":"{}","kind":"{}")", span.token, detail::name_of(span.kind));
    }
    if (const nanoseconds start = span.started.time_since_epoch() + shift; start.count() < 0) {
        text += fmt::format(R"(,"started_before_origin_ns":{})", -start.count());
        if (span.ended) {
            text += fmt::format(R"(,"duration_ns":{})",
                                nanoseconds{*span.ended - span.started}.count());
        }
    }
    return text + fmt::format(R"(,"outcome":"{}")",
                              span.ended ? detail::name_of(span.outcome) : "pending");
}

/// Writes the events of one loop, each after a comma.
class track_writer {
public:
    track_writer(std::ostream& out, const trace& loop, nanoseconds shift)
        : out_{out},
          loop_{loop},
          shift_{shift},
          place_{fmt::format(R"("pid":{},"tid":{})", ::getpid(), loop.track)},
          marks_{place_marks(loop, shift)}
    {
    }

    void write()
    {
        event('M', "__metadata", "thread_name", {},
              fmt::format(R"("args":{{"name":{},"dropped":{}}})",
                          detail::quote_for_json(loop_.name), loop_.dropped));
        // At one time, a reader must meet the slice before the arrows that bind to it.
        for (const trace_span& span : loop_.spans) {
            write_slices(span);
        }
        for (const trace_span& span : loop_.spans) {
            write_arrows(span);
        }
    }

private:
    void write_slices(const trace_span& span)
    {
        const marks& at = marks_.at(span.id);
        const std::string_view name = detail::or_unlabelled(span.label);
        const std::string id = fmt::format(R"("id":"{:#x}")", span.id);
        const std::string mark = fmt::format(R"("dur":0.001,"args":{{"span":"{:016x}"}})", span.id);
        event('b', "operation", name, at.start,
              fmt::format(R"({},"args":{{{}}})", id, arguments_of(span, shift_)));
        event('X', "start", name, at.start, mark);
        if (span.ended) {
            event('X', "end", fmt::format("{}: {}", name, detail::name_of(span.outcome)), at.end,
                  mark);
            event('e', "operation", name, at.end, id);
        }
    }

    // Each loop writes its own half of an arrow between loops. They meet by the parent's id.
    void write_arrows(const trace_span& span)
    {
        const marks& at = marks_.at(span.id);
        if (span.parent_is_remote) {
            arrow_head("remote child", span.parent, at.start);
        } else if (const auto parent = marks_.find(span.parent); parent != marks_.end()) {
            arrow_tail("child", span.id, parent->second.start);
            arrow_head("child", span.id, at.start);
        }
        if (span.exported) {
            arrow_tail("remote child", span.id, at.start);
        }
        if (span.ended) {
            arrow_tail("completion", span.id, at.start);
            arrow_head("completion", span.id, at.end);
        }
    }

    void arrow_tail(std::string_view kind, std::uint64_t id, nanoseconds at)
    {
        event('s', kind, kind, at, fmt::format(R"("id":"{:#x}")", id));
    }

    void arrow_head(std::string_view kind, std::uint64_t id, nanoseconds at)
    {
        event('f', kind, kind, at, fmt::format(R"("id":"{:#x}","bp":"e")", id));
    }

    void event(char phase, std::string_view category, std::string_view name, nanoseconds at,
               std::string_view rest)
    {
        out_ << ",\n"
             << fmt::format(R"({{"ph":"{}","cat":"{}","name":{},"ts":{}.{:03},{},{}}})", phase,
                            category, detail::quote_for_json(name), at.count() / 1000,
                            at.count() % 1000, place_, rest);
    }

    std::ostream& out_;
    const trace& loop_;
    nanoseconds shift_;
    std::string place_;
    std::unordered_map<std::uint64_t, marks> marks_;
};

} // namespace

void write_chrome_trace(std::ostream& out, std::span<const trace> loops, const trace_format& format)
{
    out << R"({"displayTimeUnit":"ns","traceEvents":[)" << '\n'
        << fmt::format(
               R"({{"ph":"M","name":"process_name","ts":0,"pid":{0},"tid":{0},"args":{{"name":{1}}}}})",
               ::getpid(), detail::quote_for_json(format.process_name));
    for (const trace& loop : loops) {
        track_writer{out, loop, loop.epoch - format.origin.value_or(loop.epoch)}.write();
    }
    out << "\n]}\n";
}

} // namespace act

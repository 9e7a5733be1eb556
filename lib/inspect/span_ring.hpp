#pragma once

#include <act/core/detail/process_epoch.hpp>
#include <act/core/issuer.hpp>
#include <act/inspect/trace.hpp>

#include <chrono>
#include <vector>

namespace act::detail {

/// The latest finished spans. Each goes in whole, at its end, so none is ever half overwritten.
class span_ring {
public:
    span_ring(const issuer& loop, std::size_t capacity);

    [[nodiscard]] bool is_on() const noexcept { return capacity_ != 0; }

    /// Gives `fresh` a span of its own under `cause`, or else at the root of a new trace.
    void open(const issuer& loop, observation& fresh, const trace_context& cause) noexcept;
    void close(const observation& seen, const record* ended, time_point when,
               errc outcome) noexcept;

    [[nodiscard]] trace read(const issuer& loop) const;

private:
    struct entry {
        entry(const observation& noted, const record* of) noexcept;

        [[nodiscard]] trace_span to_span() const;

        observation seen;
        act::token token;
        time_point ended;
        token_kind kind = token_kind::index;
        errc outcome{};
    };

    void choose_ids(const issuer& loop);

    process_epoch ids_of_;
    std::size_t capacity_;
    /// Taken once, since the loop's clock stops when its proactor is gone.
    std::chrono::system_clock::time_point epoch_;
    /// Ids count up from a random start, so that loops need not agree on them.
    std::uint64_t next_id_ = 0;
    std::uint32_t track_ = 0;
    std::vector<entry> entries_;
    std::size_t oldest_ = 0;
    std::uint64_t overwritten_ = 0;
};

} // namespace act::detail

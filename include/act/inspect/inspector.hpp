#pragma once

#include <act/core/detail/unique_function.hpp>
#include <act/core/issuer.hpp>
#include <act/inspect/metrics.hpp>
#include <act/inspect/pending.hpp>
#include <act/inspect/trace.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace act {

struct inspector_options {
    /// Names the loop in a trace.
    std::string name = "loop";
    /// How many finished operations the trace keeps; the oldest give way. Zero records no trace,
    /// but still passes on the trace ids of callers.
    std::size_t trace_capacity = 0;
    /// Whether to count outcomes and latencies.
    bool metrics = false;
    /// The most run-time labels that the metrics tell apart. As many again are kept for those that
    /// a peer chose.
    std::size_t max_labels = 1024;
};

/// Turns inspection on for one loop, for as long as it lives.
///
/// It belongs to the loop's thread or strand; what it returns is plain data, for any thread. It may
/// be made and destroyed at any point, and may outlive the proactor.
class inspector {
public:
    /// Throws `std::logic_error` if the loop has an inspector.
    explicit inspector(const issuer& loop, const inspector_options& chosen = {});
    inspector(const inspector&) = delete;
    inspector& operator=(const inspector&) = delete;
    ~inspector();

    /// Takes time in proportion to the most operations that the loop has had pending.
    [[nodiscard]] pending_list pending(const pending_query& query = {}) const;

    /// Calls `report` on the loop with the operations that have reached `age`: each of them once,
    /// and at most a quarter of `age` late. It replaces any earlier watch, and `timeout::never()`
    /// ends it. It does not keep `io.run()` from returning.
    void watch(timeout age, detail::unique_function<void(const pending_list&)> report);

    /// The ring's spans, and up to as many that are pending.
    [[nodiscard]] act::trace trace() const;

    [[nodiscard]] act::metrics metrics() const;

private:
    class state;

    std::unique_ptr<state> state_;
};

} // namespace act

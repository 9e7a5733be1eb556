// A loop in virtual time, with an inspector that a test can make and destroy.
#pragma once

#include "core/manual_loop.hpp"

#include <act/inspect/inspector.hpp>

#include <optional>
#include <string_view>

namespace act::test {

class inspected_loop : public manual_loop {
public:
    inspected_loop() { inspect({.trace_capacity = 100, .metrics = true}); }

    void inspect(const inspector_options& chosen = {}) { inspected.emplace(loop, chosen); }

    [[nodiscard]] ticket<void> begin(const options& chosen = {}) const
    {
        return loop.start<void>([](event<void> /*done*/) {}, chosen);
    }

    /// One whole operation, with a label that is known only at run time.
    void run_named(std::string_view text, act::error outcome = {})
    {
        ticket<void> work = begin();
        work.default_label("", text);
        std::move(work).fail(outcome, {});
        run();
    }

    std::optional<inspector> inspected;
};

} // namespace act::test

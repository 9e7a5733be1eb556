#pragma once

#include "support/fixture.hpp"

#include <act/reference/registry.hpp>

#include <vector>

namespace act::test {

/// A registry with one object, "orders", that keeps its events.
struct shop {
    explicit shop(const initiator& loop, const registry_options& chosen = {})
        : references{loop, chosen}
    {
    }

    [[nodiscard]] const reference_event<int>& only() const
    {
        REQUIRE(events.size() == 1);
        return events.front();
    }

    std::vector<reference_event<int>> events;
    registry references;
    registration orders = references.add<int>(
        "orders", [this](reference_event<int> done) { events.push_back(std::move(done)); });
};

} // namespace act::test

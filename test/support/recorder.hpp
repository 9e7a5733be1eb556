// A handler for tests, which needs no Asio.
#pragma once

#include "catch.hpp"

#include <act/core/event.hpp>

#include <memory>
#include <vector>

namespace act::test {

/// Keeps the events that it is given as a handler. Copies share them.
template <class T>
class recorder {
public:
    void operator()(event<T> received) const { events_->push_back(std::move(received)); }

    [[nodiscard]] std::vector<event<T>>& events() const noexcept { return *events_; }
    [[nodiscard]] std::size_t size() const noexcept { return events_->size(); }

    /// The event, of which there must be exactly one.
    [[nodiscard]] event<T>& only() const
    {
        REQUIRE(size() == 1);
        return events_->front();
    }

private:
    std::shared_ptr<std::vector<event<T>>> events_ = std::make_shared<std::vector<event<T>>>();
};

} // namespace act::test

// A subscription that keeps what it gets, on any transport.
#pragma once

#include "support/fixture.hpp"

#include <act/topic.hpp>

#include <optional>
#include <utility>
#include <vector>

namespace act::test {

/// Each number, with the gap before it.
using numbers_and_gaps = std::vector<std::pair<int, std::uint64_t>>;

template <class T>
class topic_listener : public subscriber<T> {
public:
    template <class Transport>
    topic_listener(const initiator& loop, const Transport& transport, const std::string& name,
                   const subscriber_options& chosen = {}, const options& of_operation = {})
        : subscriber<T>{loop, transport, name, chosen},
          token{this->async_subscribe(loop.by_index(seen, of_operation))}
    {
    }

    [[nodiscard]] bool has_ended() const { return seen.size() != 0 && !seen.events().back().more; }

    [[nodiscard]] const event<message<T>>& end() const
    {
        REQUIRE(has_ended());
        return seen.events().back();
    }

    [[nodiscard]] numbers_and_gaps numbers() const
    {
        numbers_and_gaps all;
        for (const event<message<T>>& each : seen.events()) {
            if (each.more) {
                all.emplace_back(each.value.data, each.value.missed);
            }
        }
        return all;
    }

    recorder<message<T>> seen;
    act::token token;
};

inline void publish_range(const topic<int>& to, int first, int last)
{
    for (int number = first; number <= last; ++number) {
        REQUIRE(!to.try_publish(number));
    }
}

struct topic_fixture : loop_fixture {
    act::bus bus;
    topic<int> numbers = bus.open<int>("numbers");
};

} // namespace act::test

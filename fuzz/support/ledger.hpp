#pragma once

#include "support/require.hpp"

#include <act/core/issuer.hpp>

#include <deque>
#include <system_error>

namespace act::fuzz {

/// Counts the events of the operations that a target starts.
class ledger {
public:
    struct entry {
        bool ended = false;
        act::error error;
    };

    /// A handler for one more operation, which shows `inspect` each result and item.
    template <class T, class Inspect>
    auto handler(Inspect inspect)
    {
        return [&own = entries_.emplace_back(), inspect](const event<T>& got) {
            require(!own.ended, "nothing follows an operation's final event");
            own = {!got.more, got.error};
            if (!got.error) {
                inspect(got);
            }
        };
    }

    template <class T>
    auto handler()
    {
        return handler<T>([](const event<T>&) {});
    }

    [[nodiscard]] const std::deque<entry>& entries() const noexcept { return entries_; }

    void require_all_ended(const issuer& loop) const
    {
        for (const entry& operation : entries_) {
            require(operation.ended, "every operation ends");
        }
        require(loop.stats().started == loop.stats().finished, "nothing is left pending");
    }

private:
    std::deque<entry> entries_;
};

} // namespace act::fuzz

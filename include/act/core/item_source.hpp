#pragma once

#include <act/core/ticket.hpp>

#include <memory>
#include <utility>

namespace act {

/// A service's own queue, from which a repeating operation takes its items: see `ticket.emit_from`.
template <class T>
class item_source : public detail::any_item_source {
protected:
    /// Assigns the next item, if there is one. Called on the loop, and never while the operation is
    /// paused. It may complete the ticket.
    virtual pulled take(T& item) = 0;

private:
    pulled deliver_next(detail::dispatcher& loop, detail::record& to) final
    {
        event<T> item = detail::make_event<T>(to, loop.success(), nullptr, true);
        const pulled answer = take(item.value);
        if (answer != pulled::item) {
            return answer;
        }
        if (to.typed().repeat != nullptr) [[likely]] {
            to.typed().repeat(to, &item);
        } else {
            loop.force_outcome(to, {loop.success(), std::make_shared<T>(std::move(item.value))});
        }
        return answer;
    }
};

} // namespace act

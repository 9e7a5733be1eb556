#pragma once

#include <act/topic/topic.hpp>

#include <concepts>
#include <memory>
#include <ranges>
#include <string>
#include <utility>

namespace act {

/// Gives the topics of one process their names. Copies share them, and any thread may use one.
///
/// A topic lasts while it has a publisher's handle or a subscription, or until it is closed.
/// Destroying the last copy of the bus closes none.
class bus {
public:
    bus();

    /// Makes the topic, or joins its other publishers. Throws `act::system_error` with
    /// `errc::bad_arguments` if they opened it with another type, or `errc::shut_down` after
    /// `close()`.
    template <topic_data T>
        requires(!std::same_as<T, buffer>)
    [[nodiscard]] topic<T> open(const std::string& name) const
    {
        static_assert(
            !std::ranges::enable_borrowed_range<T>,
            "act: a message must own its bytes: use std::string, std::vector or act::buffer");
        return topic<T>{open_state(name, topic_description::of<T>({}))};
    }

    /// The same for buffers. The first publisher allocates the pool, and the others must agree.
    [[nodiscard]] topic<buffer> open(const std::string& name, const buffer_settings& pool) const;

    /// Closes every topic, for good.
    void close() const;

    /// As a transport. A subscription that comes before its topic waits for it.
    template <class T>
    void attach(subscription<T> starting) const
    {
        const std::shared_ptr<detail::topic_state> state = find(starting.subscriber->topic);
        if (!state) {
            std::move(starting.work).fail(errc::shut_down);
            return;
        }
        detail::message_queue<T>::attach(state, std::move(starting));
    }

private:
    struct directory;

    /// Makes the topic if need be. Null once the bus is closed.
    [[nodiscard]] std::shared_ptr<detail::topic_state> find(const std::string& name) const;
    [[nodiscard]] std::shared_ptr<detail::topic_state>
    open_state(const std::string& name, const topic_description& offered) const;

    std::shared_ptr<directory> directory_;
};

} // namespace act

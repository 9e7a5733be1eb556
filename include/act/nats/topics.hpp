#pragma once

#include <act/nats/broker.hpp>
#include <act/proactor/group.hpp>
#include <act/rpc/detail/topic_outlet.hpp>
#include <act/rpc/topic_encoding.hpp>
#include <act/topic.hpp>
#include <act/topic/inlet.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace act::nats {

/// Publishes local topics, each on `PREFIX.NAME`. It belongs to its loop's thread, and destroying
/// it stops them. An export keeps `io.run()` going until its topic has closed and the broker has
/// its last message.
class exported_topics {
public:
    /// Gets the name of a topic, and why a message was not sent, or may not have arrived.
    using error_hook = std::function<void(const std::string&, act::error)>;

    /// Throws `std::invalid_argument` for a bad prefix, as `add` does for a bad name.
    exported_topics(const initiator& loop, broker through, std::string prefix,
                    error_hook on_error = {});

    /// `T` must pack as MessagePack. The export is one more subscriber of the topic, with these
    /// options. A slow broker pushes back on the publishers only if that is `allowed`.
    template <class T>
    void add(const topic<T>& offered, const subscriber_options& chosen = {},
             const export_options& allowed = {})
    {
        rpc::detail::require_packable_later<T>();
        rpc::detail::topic_outlet::connect(
            open(offered.name(), offered.description(), chosen, allowed), offered,
            {.group = exports_});
    }

private:
    [[nodiscard]] std::shared_ptr<rpc::detail::topic_outlet>
    open(const std::string& name, const topic_description& description,
         const subscriber_options& chosen, const export_options& allowed);

    initiator loop_;
    broker broker_;
    std::string prefix_;
    std::shared_ptr<error_hook> on_error_;
    /// What waits for the broker.
    std::shared_ptr<act::detail::memory_charge> queued_;
    group exports_;
};

/// The transport to the topics that anyone publishes on `PREFIX.NAME`.
///
/// A subscription outlasts the loss of a server. It ends as `errc::bad_arguments` if its name does
/// not fit in a subject, and as `errc::disconnected` if no server can be reached when it starts.
class remote_topics {
public:
    /// Throws `std::invalid_argument` for a bad prefix.
    remote_topics(broker through, std::string prefix);

    template <class T>
    void attach(subscription<T> starting) const
    {
        rpc::detail::require_receivable<T>();
        auto expected = topic_description::of<T>(starting.subscriber->options.buffers);
        const auto into = std::make_shared<inlet<T>>(std::move(starting));
        listen(into, std::move(expected),
               [&into = *into](rpc::value_view data, time_point published) {
                   into.put(data.as<T>(), published);
               });
    }

private:
    void listen(const std::shared_ptr<any_inlet>& into, topic_description expected,
                std::function<void(rpc::value_view, time_point)> put) const;

    broker broker_;
    std::string prefix_;
};

} // namespace act::nats

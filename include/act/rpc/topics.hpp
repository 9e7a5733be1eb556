#pragma once

#include <act/rpc/detail/topic_outlet.hpp>
#include <act/rpc/detail/topic_wire.hpp>
#include <act/rpc/methods.hpp>
#include <act/rpc/peer.hpp>
#include <act/topic.hpp>
#include <act/topic/inlet.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

namespace act::rpc {

/// What subscribers in other processes may ask for. Beyond these they get `errc::overloaded`.
struct export_limits {
    /// The last eighth is kept for connections that have few.
    std::size_t max_subscriptions = 4096;
    std::size_t max_queue_size = 65'536;
};

/// Offers chosen topics to the peers of a server or client, on its loop. Destroying this ends their
/// subscriptions as `errc::shut_down`.
class exported_topics {
public:
    using executor_type = initiator::executor_type;

    exported_topics(const initiator& loop, methods& server, const export_limits& bounds = {});

    [[nodiscard]] executor_type get_executor() const noexcept { return loop_.get_executor(); }

    /// `T` must pack as MessagePack. It replaces an earlier topic of the same name.
    template <class T>
    void add(const topic<T>& offered, const export_options& allowed = {})
    {
        detail::require_packable_later<T>();
        add(offered.name(),
            {offered.description(), allowed, detail::topic_outlet::slot_size<T>,
             [offered](std::shared_ptr<detail::topic_outlet> out, const act::options& as_child) {
                 detail::topic_outlet::connect(std::move(out), offered, as_child);
             }});
    }

private:
    class table;

    struct entry {
        topic_description description;
        export_options allowed;
        std::size_t slot_size;
        std::function<void(std::shared_ptr<detail::topic_outlet>, const act::options&)> connect;
    };

    void add(const std::string& name, entry offered);

    initiator loop_;
    std::shared_ptr<table> table_;
};

/// The transport to the topics that a peer exports. The subscriber must be on the peer's loop.
///
/// A subscription also ends as `errc::unknown_object` if the topic is not exported, as
/// `errc::bad_result` if a message does not fit the type, and as `errc::disconnected`.
class remote_topics {
public:
    using executor_type = initiator::executor_type;

    explicit remote_topics(peer exporter) noexcept : exporter_{std::move(exporter)} {}

    [[nodiscard]] executor_type get_executor() const noexcept { return exporter_.get_executor(); }

    template <class T>
    void attach(subscription<T> starting) const
    {
        detail::require_receivable<T>();
        const auto into = std::make_shared<inlet<T>>(std::move(starting));
        stream(into, [&into = *into](const value& packed) {
            detail::reader in{packed.bytes()};
            detail::arena memory;
            // Read one by one, so that the path in an error starts at the data.
            detail::enter_array_of(in, std::tuple_size_v<detail::topic_wire::item<T>>);
            const auto missed = detail::decode_element<std::uint64_t>(in, memory, 0);
            const auto published = detail::decode_element<std::int64_t>(in, memory, 1);
            T data = detail::read_as<T>(in, memory);
            into.skip(missed);
            into.put(std::move(data), detail::topic_wire::decode_time(into.loop(), published));
        });
    }

private:
    void stream(const std::shared_ptr<any_inlet>& into,
                std::function<void(const value&)> put) const;

    peer exporter_;
};

} // namespace act::rpc

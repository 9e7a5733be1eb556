#include <act/proactor/group.hpp>
#include <act/rpc/topics.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>

namespace act::rpc {
namespace {

constexpr std::string_view subscribe_method = "topics.subscribe";

/// Queue size, policy, and time to live in nanoseconds.
using packed_queue_options = std::tuple<std::size_t, std::uint8_t, std::optional<std::int64_t>>;
/// Type name, largest buffer and number of blocks.
using packed_description = std::tuple<std::string, std::size_t, std::size_t>;

packed_queue_options to_wire(const subscriber_options& chosen)
{
    const timeout life = chosen.time_to_live;
    return {chosen.queue_size, static_cast<std::uint8_t>(chosen.when_full),
            life.is_finite() ? std::optional{life.duration().count()} : std::nullopt};
}

subscriber_options from_wire(const packed_queue_options& chosen)
{
    const auto& [size, policy, life] = chosen;
    return {.queue_size = size,
            .when_full = static_cast<overflow>(policy),
            .time_to_live = life ? timeout{std::chrono::nanoseconds{*life}} : timeout{}};
}

packed_description to_wire(const topic_description& topic)
{
    return {topic.type, topic.buffers.max_size, topic.buffers.blocks};
}

topic_description from_wire(const packed_description& topic)
{
    const auto& [type, max_size, blocks] = topic;
    return {.type = type, .buffers = {max_size, blocks}};
}

} // namespace

std::int64_t detail::topic_wire::encode_time(const initiator& loop, time_point published)
{
    if (published == time_point{}) {
        return 0;
    }
    const std::chrono::nanoseconds now = loop.wall_time().time_since_epoch();
    return (now - (loop.now() - published)).count();
}

time_point detail::topic_wire::decode_time(const initiator& loop, std::int64_t published)
{
    if (published <= 0) {
        return {};
    }
    // A sender whose clock runs ahead cannot make a message younger than its arrival.
    const std::chrono::nanoseconds now = loop.wall_time().time_since_epoch();
    return loop.now() - (now - std::min(now, std::chrono::nanoseconds{published}));
}

class exported_topics::table {
public:
    struct entry {
        topic_description description;
        starter start;
    };

    table(initiator loop, const export_limits& bounds) : loop_{std::move(loop)}, bounds_{bounds} {}

    void subscribe(ticket<value> stream, const std::string& name, const subscriber_options& chosen)
    {
        const auto found = topics.find(name);
        if (const act::error refusal =
                found != topics.end() ? check(chosen)
                                      : explain(errc::unknown_object,
                                                "no exported topic " + detail::quote_name(name))) {
            std::move(stream).fail(refusal);
            return;
        }
        // The overflow policy cannot drop a message that waits in the stream, so few may wait.
        stream.set_capacity(16);
        // It is sent after this call, by when the subscription has started.
        static_cast<void>(stream.emit(value::of(to_wire(found->second.description))));
        const act::options as_child{.parent = stream.token(), .group = subscriptions_};
        found->second.start(loop_, chosen, detail::export_stream{std::move(stream)}, as_child);
    }

    std::map<std::string, entry> topics;

private:
    [[nodiscard]] act::error check(const subscriber_options& chosen) const
    {
        if (chosen.queue_size > bounds_.max_queue_size) {
            return explain(errc::overloaded, fmt::format("the exporter allows a queue size of {}",
                                                         bounds_.max_queue_size));
        }
        if (subscriptions_.size() >= bounds_.max_subscriptions) {
            return explain(errc::overloaded, fmt::format("the exporter allows {} subscriptions",
                                                         bounds_.max_subscriptions));
        }
        return act::detail::check(chosen);
    }

    initiator loop_;
    export_limits bounds_;
    group subscriptions_{loop_};
};

exported_topics::exported_topics(const initiator& loop, methods& server,
                                 const export_limits& bounds)
    : loop_{loop}, table_{std::make_shared<table>(loop, bounds)}
{
    server.bind(std::string{subscribe_method},
                [offered = std::weak_ptr{table_}](ticket<value> stream, const std::string& name,
                                                  const packed_queue_options& chosen) {
                    if (const std::shared_ptr<table> topics = offered.lock()) {
                        topics->subscribe(std::move(stream), name, from_wire(chosen));
                    } else {
                        std::move(stream).fail(errc::shut_down);
                    }
                });
}

void exported_topics::add(const std::string& name, topic_description description, starter start)
{
    table_->topics.insert_or_assign(name, table::entry{std::move(description), std::move(start)});
}

void remote_topics::stream(const std::shared_ptr<any_inlet>& into,
                           std::function<void(const value&)> put) const
{
    auto receive = [into, put = std::move(put), is_open = false](const event<value>& got) mutable {
        try {
            if (!got.more) {
                into->skip(got.error ? 0 : got.value.as<std::uint64_t>());
                into->close(got.error);
            } else if (std::exchange(is_open, true)) {
                put(got.value);
                into->throttle(got.token);
            } else if (!into->open(from_wire(got.value.as<packed_description>()))) {
                into->loop().cancel(got.token);
            }
        } catch (const detail::mismatch& wrong) {
            into->close(explain(errc::bad_result, wrong.about(fmt::format("a message of topic '{}'",
                                                                          into->topic()))));
            into->loop().cancel(got.token);
        }
    };
    exporter_.async_call<value>(
        subscribe_method, std::tuple{into->topic(), to_wire(into->options())},
        into->loop().by_index(std::move(receive),
                              {.timeout = timeout::never(), .parent = into->token()}));
}

} // namespace act::rpc

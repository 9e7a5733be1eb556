#include "rpc/share.hpp"

#include <act/core/item_source.hpp>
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

/// Who has an exporter's subscriptions. A stream that is still sending may outlive the exporter.
struct subscription_counts {
    struct connection {
        std::size_t subscriptions = 0;
        std::shared_ptr<act::detail::memory_charge> bytes;
    };

    std::size_t total = 0;
    std::map<const detail::protocol*, connection> connections;
};

/// The reply to one subscription. Messages stay in its queue until the connection can take them.
class export_stream final : public detail::topic_outlet {
public:
    /// `counts` must have an entry for `peer`.
    export_stream(const initiator& loop, const subscriber_options& wanted,
                  const export_options& allowed, std::shared_ptr<subscription_counts> counts,
                  const detail::protocol* peer)
        : topic_outlet{loop, wanted, allowed, counts->connections.at(peer).bytes},
          counts_{std::move(counts)},
          connection_{counts_->connections.find(peer)}
    {
        ++counts_->total;
        ++connection_->second.subscriptions;
    }

    ~export_stream() override { give_up_place(); }

    /// Gives `stream` to the reply's operation. The pointer that is returned is for the
    /// subscription: if that drops it before its end, the exporter has been destroyed.
    static std::shared_ptr<topic_outlet> open(const std::shared_ptr<export_stream>& stream,
                                              ticket<value> reply, value description)
    {
        reply.emit_from(std::make_unique<source>(stream));
        stream->description_ = std::move(description);
        stream->reply_ = std::move(reply);
        stream->reply_.announce();
        stream->reply_.on_cancel([&self = *stream] { self.abort(errc::cancelled); });
        return {stream.get(), [kept = stream](topic_outlet* /*same*/) {
                    if (!kept->ending_) {
                        kept->abort(errc::shut_down);
                    }
                }};
    }

private:
    struct source final : item_source<value> {
        explicit source(std::shared_ptr<export_stream> of) noexcept : stream{std::move(of)} {}
        pulled take(value& item) override { return stream->next_item(item); }

        std::shared_ptr<export_stream> stream;
    };

    pulled next_item(value& item)
    {
        if (description_) {
            item = *std::exchange(description_, std::nullopt);
        } else if (const std::optional<message<value>> next = take()) {
            item = value::of(detail::topic_wire::item<const value&>{
                next->missed, detail::topic_wire::encode_time(loop_, next->published), next->data});
        } else {
            if (ending_) {
                std::move(reply_).fail(*ending_, value::of(last_gap()));
            }
            return pulled::none;
        }
        return pulled::item;
    }

    void on_queued() override { reply_.announce(); }

    void on_end(act::error error) override
    {
        ending_ = error;
        reply_.announce();
    }

    void abort(errc reason) noexcept
    {
        clear();
        give_up_place(); // Now, since the peer's next message may be a new subscription.
        std::move(reply_).fail(reason);
    }

    void give_up_place() noexcept
    {
        if (const auto counts = std::exchange(counts_, nullptr)) {
            --counts->total;
            if (--connection_->second.subscriptions == 0) {
                counts->connections.erase(connection_);
            }
        }
    }

    std::shared_ptr<subscription_counts> counts_;
    decltype(subscription_counts::connections)::iterator connection_;
    ticket<value> reply_;
    std::optional<value> description_;
    std::optional<act::error> ending_;
};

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
    table(initiator loop, const export_limits& bounds) : loop_{std::move(loop)}, bounds_{bounds} {}

    void subscribe(ticket<value> reply, const detail::protocol& peer, const std::string& name,
                   const subscriber_options& chosen)
    {
        const auto found = topics.find(name);
        if (const act::error refusal =
                found != topics.end() ? check(peer, chosen)
                                      : explain(errc::unknown_object,
                                                "no exported topic " + detail::quote_name(name))) {
            std::move(reply).fail(refusal);
            return;
        }
        const entry& offered = found->second;
        if (auto& bytes = counts_->connections[&peer].bytes; !bytes) {
            const auto budget = peer.budget();
            bytes = std::make_shared<act::detail::memory_charge>(
                budget ? budget : detail::topic_outlet::make_budget());
        }
        const auto stream =
            std::make_shared<export_stream>(loop_, chosen, offered.allowed, counts_, &peer);
        if (!stream->reserve(offered.slot_size)) {
            std::move(reply).fail(
                explain(errc::overloaded, "this connection has its share of the memory"));
            return;
        }
        const act::options as_child{.parent = reply.token(), .group = subscriptions_};
        // The description is sent after this call, by when the subscription has started.
        offered.connect(
            export_stream::open(stream, std::move(reply), value::of(to_wire(offered.description))),
            as_child);
    }

    std::map<std::string, entry> topics;

private:
    [[nodiscard]] act::error check(const detail::protocol& peer,
                                   const subscriber_options& chosen) const
    {
        if (chosen.queue_size > bounds_.max_queue_size) {
            return explain(errc::overloaded, fmt::format("the exporter allows a queue size of {}",
                                                         bounds_.max_queue_size));
        }
        if (counts_->total >= bounds_.max_subscriptions) {
            return explain(errc::overloaded, fmt::format("the exporter allows {} subscriptions",
                                                         bounds_.max_subscriptions));
        }
        if (const auto found = counts_->connections.find(&peer);
            found != counts_->connections.end() &&
            !detail::is_within_share(found->second.subscriptions, counts_->total,
                                     bounds_.max_subscriptions)) {
            return explain(errc::overloaded, "this connection has its share of the subscriptions");
        }
        return act::detail::check(chosen);
    }

    initiator loop_;
    export_limits bounds_;
    std::shared_ptr<subscription_counts> counts_ = std::make_shared<subscription_counts>();
    group subscriptions_{loop_};
};

exported_topics::exported_topics(const initiator& loop, methods& server,
                                 const export_limits& bounds)
    : loop_{loop}, table_{std::make_shared<table>(loop, bounds)}
{
    server.bind(std::string{subscribe_method},
                [offered = std::weak_ptr{table_}](ticket<value> stream, const request& call,
                                                  const std::string& name,
                                                  const packed_queue_options& chosen) {
                    if (const std::shared_ptr<table> topics = offered.lock()) {
                        topics->subscribe(std::move(stream), *call.source, name, from_wire(chosen));
                    } else {
                        std::move(stream).fail(errc::shut_down);
                    }
                });
}

void exported_topics::add(const std::string& name, entry offered)
{
    table_->topics.insert_or_assign(name, std::move(offered));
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

#include <act/rpc/topics.hpp>

#include <fmt/format.h>

#include <map>

namespace act::rpc {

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
        // A message that waits here is beyond its policy's reach, so few do.
        stream.set_capacity(16);
        // It is sent after this call, by when the subscription has started.
        static_cast<void>(
            stream.emit(value::of(detail::topic_wire::encode(found->second.description))));
        const auto shared = std::make_shared<counted_stream>(std::move(stream), census_);
        found->second.start(loop_, chosen, {shared, &shared->stream});
    }

    std::map<std::string, entry> topics;

private:
    struct counted_stream {
        counted_stream(ticket<value>&& work, std::shared_ptr<void> counted) noexcept
            : stream{std::move(work)}, census{std::move(counted)}
        {
        }

        ticket<value> stream;
        std::shared_ptr<void> census;
    };

    [[nodiscard]] act::error check(const subscriber_options& chosen) const
    {
        if (chosen.queue_size > bounds_.max_queue_size) {
            return explain(errc::overloaded, fmt::format("the exporter allows a queue size of {}",
                                                         bounds_.max_queue_size));
        }
        if (static_cast<std::size_t>(census_.use_count()) > bounds_.max_subscriptions) {
            return explain(errc::overloaded, fmt::format("the exporter allows {} subscriptions",
                                                         bounds_.max_subscriptions));
        }
        return act::detail::check(chosen);
    }

    initiator loop_;
    export_limits bounds_;
    /// Each subscription holds a copy, so its use count counts them.
    std::shared_ptr<void> census_ = std::make_shared<char>();
};

exported_topics::exported_topics(const initiator& loop, methods& server,
                                 const export_limits& bounds)
    : table_{std::make_shared<table>(loop, bounds)}
{
    server.bind(std::string{detail::topic_wire::method},
                [offered = std::weak_ptr{table_}](ticket<value> stream, const std::string& name,
                                                  const detail::topic_wire::queue_options& chosen) {
                    if (const std::shared_ptr<table> topics = offered.lock()) {
                        topics->subscribe(std::move(stream), name,
                                          detail::topic_wire::decode(chosen));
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
            } else if (!into->open(detail::topic_wire::decode(
                           got.value.as<detail::topic_wire::description>()))) {
                into->loop().cancel(got.token);
            }
        } catch (const detail::mismatch& wrong) {
            into->close(explain(errc::bad_result, wrong.about(fmt::format("a message of topic '{}'",
                                                                          into->topic()))));
            into->loop().cancel(got.token);
        }
    };
    exporter_.async_call<value>(
        detail::topic_wire::method,
        std::tuple{into->topic(), detail::topic_wire::encode(into->options())},
        into->loop().by_index(std::move(receive),
                              {.timeout = timeout::never(), .parent = into->token()}));
}

} // namespace act::rpc

#include "nats/gap_finder.hpp"
#include "nats/participant.hpp"
#include "nats/subject.hpp"
#include "nats/topic_headers.hpp"

#include <act/nats/topics.hpp>
#include <act/rpc/detail/topic_wire.hpp>

#include <limits>

namespace act::nats {
namespace detail {
namespace {

/// Feeds one subscription from one subject.
///
/// It is the handler of a repeating operation of its own, whose every event lets it take one more
/// message. An inlet that pushes back pauses that operation, and the messages wait here.
class topic_subscriber final : public participant {
public:
    using put_function = std::function<void(rpc::value_view, time_point)>;

    topic_subscriber(const broker& through, std::shared_ptr<any_inlet> into,
                     topic_description expected, put_function put)
        : participant{through, into->loop()},
          into_{std::move(into)},
          expected_{std::move(expected)},
          put_{std::move(put)}
    {
        expected_.local_type = nullptr; // Or the inlet would make a pool, as for a local topic.
    }

    void start(const std::string& subject)
    {
        steps_ = into_->loop().start<void>(
            [this, self = shared_from_this()](const event<void>& step) {
                step.more ? take_step() : end(step.error);
            },
            {.parent = into_->token()});
        set_listening(true);
        connection().subscribe({.owner = this, .subject = subject, .is_exclusive = true});
        when_subscribed([this](const act::error& refusal) {
            is_open_ = !refusal && into_->open(expected_);
            is_open_ ? ask_for_step() : end(refusal);
        });
    }

private:
    static constexpr std::size_t room_for_headers = std::size_t{16} << 20;

    /// A message, or a mark for an outage or for messages that had no room.
    struct arrival {
        std::optional<stored_message> kept;
        /// With no message, zero stands for an outage.
        std::uint64_t dropped = 0;
    };

    // Past `max_unread` the headers are still kept for a while: they tell exactly what was lost.
    void on_message(const message& incoming) override
    {
        const std::size_t most = connection().options().max_unread;
        const bool has_room = unread_size_ < most;
        const std::size_t excess = has_room ? 0 : unread_size_ - most;
        if (excess >= room_for_headers && !incoming.headers.find(header::end)) {
            if (unread_.empty() || unread_.back().dropped == 0) {
                unread_.emplace_back();
            }
            ++unread_.back().dropped;
        } else if (excess < 2 * room_for_headers) {
            const message kept = has_room ? incoming : message{.headers = incoming.headers};
            unread_.push_back({stored_message{kept, into_->loop().now()}});
            unread_size_ += unread_.back().kept->size();
        }
        ask_for_step();
    }

    void on_server_lost(const act::error& /*error*/) override { on_moved(); }

    void on_moved() override
    {
        if (is_open_ && (unread_.empty() || unread_.back().kept || unread_.back().dropped != 0)) {
            unread_.emplace_back();
        }
        ask_for_step();
    }

    void ask_for_step()
    {
        if (is_open_ && !unread_.empty() && !std::exchange(is_step_due_, true)) {
            static_cast<void>(steps_.emit());
        }
    }

    // Where nothing pushes back, all that has come is queued at once, for the policy to judge.
    void take_step()
    {
        is_step_due_ = false;
        const bool pushes_back = into_->options().when_full == overflow::push_back;
        do {
            const arrival next = std::move(unread_.front());
            unread_.pop_front();
            if (next.kept) {
                unread_size_ -= next.kept->size();
                take(*next.kept);
            } else {
                into_->skip(next.dropped == 0 ? gaps_.on_outage()
                                              : gaps_.on_dropped_unseen(next.dropped));
            }
        } while (!pushes_back && steps_ && !unread_.empty());
        if (steps_) {
            into_->throttle(steps_.token());
            ask_for_step();
        }
    }

    void take(const stored_message& next)
    {
        const header_lines headers{next.headers};
        const auto publisher = headers.find(header::publisher);
        const auto sequence = headers.number(header::sequence);
        if (!publisher || !sequence) {
            gaps_.on_unnumbered();
            put(next);
        } else if (const act::error mismatch = check_type(headers)) {
            end(mismatch);
        } else {
            const std::string_view name = publisher->substr(0, 64);
            const std::uint64_t started = headers.number(header::started).value_or(0);
            into_->skip(gaps_.on_numbered(name, started, *sequence));
            if (!headers.find(header::end)) {
                put(next);
            } else if (gaps_.on_end(name)) {
                end({});
            }
        }
    }

    /// A message that cannot be read, or whose data had no room, is one that was lost.
    void put(const stored_message& next)
    {
        const auto published = std::min<std::uint64_t>(
            header_lines{next.headers}.number(header::published).value_or(0),
            std::numeric_limits<std::int64_t>::max());
        try {
            if (!check_payload_(next.data)) {
                put_(rpc::value_view::trust(next.data),
                     published != 0 ? rpc::detail::topic_wire::decode_time(
                                          into_->loop(), static_cast<std::int64_t>(published))
                                    : next.arrived);
                return;
            }
        } catch (const std::bad_cast&) { // NOLINT(bugprone-empty-catch): it is counted below.
        }
        into_->skip(1);
    }

    /// By the rule that a topic in this process would apply.
    act::error check_type(const header_lines& headers)
    {
        const std::string_view type = headers.find(header::type).value_or("");
        const buffer_settings buffers{headers.number(header::buffer_size).value_or(0),
                                      headers.number(header::buffer_blocks).value_or(0)};
        if (accepted_ && accepted_->type == type && accepted_->buffers == buffers) {
            return {};
        }
        accepted_ = {.type = std::string{type}, .buffers = buffers};
        act::detail::topic_state theirs{into_->topic()};
        static_cast<void>(theirs.open(*accepted_));
        return theirs.open({.type = header_text(expected_.type), .buffers = expected_.buffers});
    }

    void end(act::error reason)
    {
        into_->close(reason);
        std::move(steps_).complete();
    }

    std::shared_ptr<any_inlet> into_;
    topic_description expected_;
    std::optional<topic_description> accepted_;
    put_function put_;
    payload_check check_payload_{rpc::options{}};
    gap_finder gaps_{header::now(into_->loop())};

    ticket<void> steps_;
    bool is_step_due_ = false;
    bool is_open_ = false;
    std::deque<arrival> unread_;
    std::size_t unread_size_ = 0;
};

} // namespace
} // namespace detail

remote_topics::remote_topics(broker through, std::string prefix)
    : broker_{std::move(through)}, prefix_{detail::valid_subject(std::move(prefix))}
{
}

void remote_topics::listen(const std::shared_ptr<any_inlet>& into, topic_description expected,
                           std::function<void(rpc::value_view, time_point)> put) const
{
    const std::string subject = prefix_ + '.' + into->topic();
    if (const act::error fault = detail::check_subject(subject)) {
        into->close(fault);
        return;
    }
    std::make_shared<detail::topic_subscriber>(broker_, into, std::move(expected), std::move(put))
        ->start(subject);
}

} // namespace act::nats

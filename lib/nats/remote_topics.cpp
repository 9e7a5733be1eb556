#include "nats/gap_finder.hpp"
#include "nats/payload.hpp"
#include "nats/port.hpp"
#include "nats/subject.hpp"

#include <act/nats/topics.hpp>
#include <act/rpc/detail/topic_wire.hpp>

#include <limits>

namespace act::nats {
namespace detail {
namespace {

/// Feeds one subscription from one subject.
///
/// It is the handler of a repeating operation of its own, whose every event lets it take one more
/// letter. An inlet that pushes back pauses that operation, and the letters wait in the mailbox.
class topic_feeder : public std::enable_shared_from_this<topic_feeder> {
public:
    using put_function = std::function<void(rpc::value_view, time_point)>;

    topic_feeder(const broker& through, std::string_view subject, std::shared_ptr<any_inlet> into,
                 topic_description expected, put_function put)
        : into_{std::move(into)},
          expected_{std::move(expected)},
          put_{std::move(put)},
          port_{into_->loop(), through, [this] { shared_from_this()->on_news(); }}
    {
        expected_.local_type = nullptr; // Or the inlet would make a pool, as for a local topic.
        port_.add({.what = letter::kind::subscribe, .subject = subject});
        port_.mark();
    }

    void start()
    {
        steps_ = into_->loop().start<void>(
            [self = shared_from_this()](const event<void>& step) {
                step.more ? self->take_step() : self->end(step.error);
            },
            {.parent = into_->token()});
    }

private:
    void on_news()
    {
        if (!is_open_ && port_.is_settled()) {
            is_open_ = !port_.mark_error() && into_->open(expected_);
            if (!is_open_) {
                end(port_.mark_error());
            }
        }
        if (is_open_) {
            ask_for_step();
        }
    }

    void ask_for_step()
    {
        if (!std::exchange(is_step_due_, true)) {
            static_cast<void>(steps_.emit());
        }
    }

    // Where nothing pushes back, all that has come is queued at once, for the policy to judge.
    void take_step()
    {
        is_step_due_ = false;
        if (next_ == arrived_.size()) {
            next_ = 0;
            port_.collect(arrived_);
        }
        if (arrived_.empty()) {
            return;
        }
        const bool pushes_back = into_->options().when_full == overflow::push_back;
        do {
            take(arrived_[next_++]);
        } while (!pushes_back && steps_ && next_ != arrived_.size());
        if (steps_) {
            into_->throttle(steps_.token());
            ask_for_step();
        }
    }

    void take(const letter& next)
    {
        if (next.subject.empty()) {
            into_->skip(next.what == letter::kind::lost ? gaps_.on_outage()
                                                        : gaps_.on_dropped_unseen(next.number));
            return;
        }
        const auto publisher = next.headers.find(header::publisher);
        const auto sequence = next.headers.number(header::sequence);
        if (!publisher || !sequence) {
            gaps_.on_unnumbered();
            put(next);
        } else if (const act::error mismatch = check_type(next.headers)) {
            end(mismatch);
        } else {
            const std::string_view name = publisher->substr(0, 64);
            const std::uint64_t started = next.headers.number(header::started).value_or(0);
            into_->skip(gaps_.on_numbered(name, started, *sequence));
            if (next.what == letter::kind::failed || !next.headers.find(header::end)) {
                put(next);
            } else if (gaps_.on_end(name)) {
                end({});
            }
        }
    }

    /// A message that cannot be read is one that was lost.
    void put(const letter& next)
    {
        if (next.what == letter::kind::failed) {
            into_->skip(next.number);
            return;
        }
        const auto published =
            std::min<std::uint64_t>(next.headers.number(header::published).value_or(0),
                                    std::numeric_limits<std::int64_t>::max());
        try {
            if (!check_payload_(next.data)) {
                put_(rpc::value_view::trust(next.data),
                     published != 0 ? rpc::detail::topic_wire::decode_time(
                                          into_->loop(), static_cast<std::int64_t>(published))
                                    : next.time);
                return;
            }
        } catch (const std::bad_cast&) { // NOLINT(bugprone-empty-catch): it is counted below.
        }
        into_->skip(1);
    }

    /// By the rule that a topic in this process would apply.
    act::error check_type(const header_list& headers)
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
    gap_finder gaps_{header_time()};

    ticket<void> steps_;
    bool is_step_due_ = false;
    bool is_open_ = false;
    letter_batch arrived_;
    std::size_t next_ = 0;
    port port_;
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
    std::make_shared<detail::topic_feeder>(broker_, subject, into, std::move(expected),
                                           std::move(put))
        ->start();
}

} // namespace act::nats

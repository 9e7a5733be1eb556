#include "nats/port.hpp"
#include "nats/subject.hpp"

#include <act/core/alarm.hpp>
#include <act/nats/topics.hpp>
#include <act/rpc/detail/topic_wire.hpp>

#include <chrono>

namespace act::nats {
namespace detail {
namespace {

/// Numbers a topic's messages, counting those that it missed, so that any loss shows as a gap.
class numbering_outlet final : public outlet,
                               public std::enable_shared_from_this<numbering_outlet> {
public:
    numbering_outlet(const initiator& loop, const broker& through, std::string subject,
                     const topic_description& topic, group& exports,
                     std::function<void(act::error)> on_error)
        : loop_{loop},
          subject_{valid_subject(std::move(subject))},
          exports_{exports},
          on_error_{std::move(on_error)},
          flush_{loop, [this] { port_.flush(); }},
          port_{loop, through, [this] { shared_from_this()->on_news(); }}
    {
        header_list::add(headers_, header::publisher, random_name(9));
        header_list::add(headers_, header::started, header_time());
        header_list::add(headers_, header::type, header_text(topic.type));
        if (topic.buffers != buffer_settings{}) {
            header_list::add(headers_, header::buffer_size, topic.buffers.max_size);
            header_list::add(headers_, header::buffer_blocks, topic.buffers.blocks);
        }
        fixed_size_ = headers_.size();
    }

    void send(token source, std::uint64_t missed, time_point published,
              rpc::value_view data) override
    {
        const std::int64_t unix_time = rpc::detail::topic_wire::encode_time(
            loop_, published != time_point{} ? published : loop_.now());
        publish(missed, header::published, static_cast<std::uint64_t>(unix_time), data.bytes());
        constexpr std::size_t far_behind = std::size_t{1} << 20;
        if (port_.backlog() > far_behind) {
            paused_ = source;
            loop_.pause(source);
            port_.mark();
        }
    }

    void finish(act::error error, std::uint64_t missed) override
    {
        if (error) {
            return;
        }
        publish(missed, header::end, 1, {});
        port_.mark();
        // The subscription's handler goes now, and this takes its place as the owner.
        last_receipt_ = loop_.start<void>([self = shared_from_this()](event<void> /*ended*/) {},
                                          {.group = exports_});
    }

private:
    void publish(std::uint64_t missed, std::string_view name, std::uint64_t value,
                 std::string_view data)
    {
        sequence_ += missed;
        headers_.resize(fixed_size_);
        header_list::add(headers_, header::sequence, sequence_++);
        header_list::add(headers_, name, value);
        port_.add({.subject = subject_, .headers = header_list{headers_}, .data = data});
        flush_.at_end_of_turn();
    }

    void on_news()
    {
        if (port_.is_settled()) {
            loop_.resume(std::exchange(paused_, {}));
            std::move(last_receipt_).complete();
        }
        port_.collect(arrived_);
        for (std::size_t index = 0; index < arrived_.size(); ++index) {
            const letter next = arrived_[index];
            if (next.what == letter::kind::refused) {
                on_error_(explain(errc::too_large, next.data));
            } else if (next.what == letter::kind::lost && next.number > reported_before_) {
                reported_before_ = next.number;
                on_error_(explain(errc::disconnected, next.data));
            }
        }
    }

    initiator loop_;
    std::string subject_;
    group_ref exports_;
    std::function<void(act::error)> on_error_;
    std::string headers_;
    std::size_t fixed_size_ = 0;
    std::uint64_t sequence_ = 0;
    std::uint64_t reported_before_ = 0;
    token paused_;
    ticket<void> last_receipt_;
    letter_batch arrived_;
    alarm flush_;
    port port_;
};

} // namespace
} // namespace detail

exported_topics::exported_topics(const initiator& loop, broker through, std::string prefix,
                                 error_hook on_error)
    : loop_{loop},
      broker_{std::move(through)},
      prefix_{detail::valid_subject(std::move(prefix))},
      on_error_{std::make_shared<error_hook>(std::move(on_error))},
      exports_{loop}
{
}

std::shared_ptr<detail::outlet> exported_topics::open(const std::string& name,
                                                      const topic_description& description)
{
    auto report = [weak = std::weak_ptr{on_error_}, name](act::error error) {
        if (const auto hook = weak.lock(); hook && *hook) {
            (*hook)(name, error);
        }
    };
    return std::make_shared<detail::numbering_outlet>(loop_, broker_, prefix_ + '.' + name,
                                                      description, exports_, std::move(report));
}

} // namespace act::nats

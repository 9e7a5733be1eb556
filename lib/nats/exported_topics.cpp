#include "nats/participant.hpp"
#include "nats/subject.hpp"
#include "nats/topic_headers.hpp"

#include <act/nats/topics.hpp>
#include <act/rpc/detail/topic_wire.hpp>

namespace act::nats {
namespace detail {
namespace {

/// Numbers a topic's messages, counting those that it missed, so that any loss shows as a gap.
class topic_publisher final : public outlet, public participant {
public:
    topic_publisher(const initiator& loop, const broker& through, std::string subject,
                    const topic_description& topic, group& exports,
                    std::function<void(act::error)> on_error)
        : participant{through, loop},
          loop_{loop},
          subject_{valid_subject(std::move(subject))},
          exports_{exports},
          on_error_{std::move(on_error)}
    {
        header_lines::add(headers_, header::publisher, random_name(loop, 9));
        header_lines::add(headers_, header::started, header::now(loop));
        header_lines::add(headers_, header::type, header_text(topic.type));
        if (topic.buffers != buffer_settings{}) {
            header_lines::add(headers_, header::buffer_size, topic.buffers.max_size);
            header_lines::add(headers_, header::buffer_blocks, topic.buffers.blocks);
        }
        fixed_size_ = headers_.size();
        set_listening(true); // To hear of the loss of a server.
    }

    void send(token source, std::uint64_t missed, time_point published,
              rpc::value_view data) override
    {
        const std::int64_t unix_time = rpc::detail::topic_wire::encode_time(
            loop_, published != time_point{} ? published : loop_.now());
        publish_next(missed, header::published, static_cast<std::uint64_t>(unix_time),
                     data.bytes());
        if (constexpr std::size_t far_behind = 1 << 20; queue.size() > far_behind) {
            loop_.pause(source);
            flush([this, source](const act::error& /*error*/) { loop_.resume(source); });
        }
    }

    void finish(act::error error, std::uint64_t missed) override
    {
        if (error) {
            return;
        }
        publish_next(missed, header::end, 1, {});
        // The subscription's handler goes now, and this takes its place as the owner.
        ticket<void> sent = loop_.start<void>([self = shared_from_this()](event<void> /*ended*/) {},
                                              {.group = exports_});
        flush([sent = std::move(sent)](const act::error& /*error*/) mutable {
            std::move(sent).complete();
        });
    }

private:
    void publish_next(std::uint64_t missed, std::string_view name, std::uint64_t value,
                      std::string_view data)
    {
        sequence_ += missed;
        headers_.resize(fixed_size_);
        header_lines::add(headers_, header::sequence, sequence_++);
        header_lines::add(headers_, name, value);
        publish({.subject = subject_, .headers = {headers_}, .data = data});
    }

    void on_too_large(const message& /*refused*/, std::uint64_t /*tag*/, act::error error) override
    {
        report(error);
    }

    void on_server_lost(const act::error& error) override { on_unreachable(error); }

    void on_unreachable(const act::error& error) override
    {
        if (std::exchange(reported_before_, sequence_) != sequence_) {
            report(error);
        }
    }

    void call_hook(const act::error& error) override { on_error_(error); }

    initiator loop_;
    std::string subject_;
    group_ref exports_;
    std::function<void(act::error)> on_error_;
    std::string headers_;
    std::size_t fixed_size_ = 0;
    std::uint64_t sequence_ = 0;
    std::uint64_t reported_before_ = 0;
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
    return std::make_shared<detail::topic_publisher>(loop_, broker_, prefix_ + '.' + name,
                                                     description, exports_, std::move(report));
}

} // namespace act::nats

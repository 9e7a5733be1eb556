#include "nats/participant.hpp"
#include "nats/subject.hpp"
#include "nats/topic_headers.hpp"

#include <act/nats/topics.hpp>
#include <act/rpc/detail/topic_wire.hpp>

#include <optional>

namespace act::nats {
namespace detail {
namespace {

/// Numbers a topic's messages, counting those that it missed, so that any loss shows as a gap.
class topic_publisher final : public rpc::detail::topic_outlet, public participant {
public:
    topic_publisher(const initiator& loop, const broker& through, std::string subject,
                    const topic_description& topic, const subscriber_options& chosen,
                    const export_options& allowed,
                    std::shared_ptr<act::detail::memory_charge> account, group& exports,
                    std::function<void(act::error)> on_error)
        : topic_outlet{loop, chosen, allowed, std::move(account)},
          participant{through, loop},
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

private:
    void on_queued() override { send_queued(); }

    void on_end(act::error error) override
    {
        if (error) {
            return;
        }
        // The subscription's handler goes now, and this takes its place as the owner.
        closing_ = loop_.start<void>([self = shared_from_this()](event<void> /*ended*/) {},
                                     {.group = exports_});
        send_queued();
    }

    void send_queued()
    {
        while (!is_far_behind_) {
            const std::optional<act::message<rpc::value>> next = take();
            if (!next) {
                send_end_if_closed();
                return;
            }
            const std::int64_t unix_time = rpc::detail::topic_wire::encode_time(
                loop_, next->published != time_point{} ? next->published : loop_.now());
            publish_next(next->missed, header::published, static_cast<std::uint64_t>(unix_time),
                         next->data.bytes());
            if (constexpr std::size_t far_behind = 1 << 20; queue.size() > far_behind) {
                is_far_behind_ = true;
                flush([this](const act::error& /*error*/) { caught_up_.soon(); });
            }
        }
    }

    void send_end_if_closed()
    {
        if (closing_) {
            publish_next(last_gap(), header::end, 1, {});
            flush([sent = std::move(closing_)](const act::error& /*error*/) mutable {
                std::move(sent).complete();
            });
        }
    }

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

    std::string subject_;
    group_ref exports_;
    std::function<void(act::error)> on_error_;
    std::string headers_;
    std::size_t fixed_size_ = 0;
    std::uint64_t sequence_ = 0;
    std::uint64_t reported_before_ = 0;
    ticket<void> closing_;
    bool is_far_behind_ = false;
    alarm caught_up_{loop_, [this] {
                         is_far_behind_ = false;
                         send_queued();
                     }};
};

} // namespace
} // namespace detail

exported_topics::exported_topics(const initiator& loop, broker through, std::string prefix,
                                 error_hook on_error)
    : loop_{loop},
      broker_{std::move(through)},
      prefix_{detail::valid_subject(std::move(prefix))},
      on_error_{std::make_shared<error_hook>(std::move(on_error))},
      queued_{
          std::make_shared<act::detail::memory_charge>(rpc::detail::topic_outlet::make_budget())},
      exports_{loop}
{
}

std::shared_ptr<rpc::detail::topic_outlet>
exported_topics::open(const std::string& name, const topic_description& description,
                      const subscriber_options& chosen, const export_options& allowed)
{
    auto report = [weak = std::weak_ptr{on_error_}, name](act::error error) {
        if (const auto hook = weak.lock(); hook && *hook) {
            (*hook)(name, error);
        }
    };
    return std::make_shared<detail::topic_publisher>(loop_, broker_, prefix_ + '.' + name,
                                                     description, chosen, allowed, queued_,
                                                     exports_, std::move(report));
}

} // namespace act::nats

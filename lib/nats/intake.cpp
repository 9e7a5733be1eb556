#include "nats/intake.hpp"

#include <cstdlib>
#include <span>

namespace act::nats::detail {
namespace {

/// Belongs to the delivery thread, which may still be using it when its intake is gone.
class deliverer {
public:
    deliverer(std::shared_ptr<delivery_pacer> pacer, std::shared_ptr<mailbox> into,
              bool is_in_queue) noexcept
        : pacer_{std::move(pacer)}, box_{std::move(into)}, memberships_{is_in_queue ? 1U : 0U}
    {
        box_->memberships += memberships_;
    }

    deliverer(const deliverer&) = delete;
    deliverer& operator=(const deliverer&) = delete;
    ~deliverer() { box_->memberships -= memberships_; }

    void deliver(natsSubscription* from, message_pointer taken)
    {
        if (--left_in_burst_ <= 0) {
            begin_burst(from);
        }
        natsMsg* const message = taken.get();
        const char* const reply = natsMsg_GetReply(message);
        letter arrived{.subject = natsMsg_GetSubject(message),
                       .reply = reply != nullptr ? reply : "",
                       .time = burst_time_,
                       .number = 1};
        if (!read_headers(message)) [[unlikely]] {
            arrived.what = letter::kind::failed;
            arrived.cause = errc::malformed;
        } else if (!headers_.empty() && natsMsg_IsNoResponders(message)) [[unlikely]] {
            arrived.what = letter::kind::failed;
            arrived.cause = errc::no_responders;
        } else {
            arrived.headers = header_list{headers_};
            arrived.data = {natsMsg_GetData(message),
                            static_cast<std::size_t>(natsMsg_GetDataLength(message))};
        }
        box_->deliver(arrived);
        pacer_->discard(std::move(taken));
    }

private:
    /// All the messages of a burst had come before its one reading of the clock.
    void begin_burst(natsSubscription* from)
    {
        pacer_->await_end_of_read();
        left_in_burst_ = 0;
        natsSubscription_GetPending(from, &left_in_burst_, nullptr);
        burst_time_ = clock::now();
    }

    /// False if they are malformed.
    bool read_headers(natsMsg* message)
    {
        headers_.clear();
        const char** names = nullptr;
        int count = 0;
        const natsStatus status = natsMsgHeader_Keys(message, &names, &count);
        if (status != NATS_OK) [[likely]] {
            return status == NATS_NOT_FOUND;
        }
        const owned<void, &std::free> list{static_cast<void*>(names)};
        for (const char* const name : std::span{names, static_cast<std::size_t>(count)}) {
            if (const char* value = nullptr; natsMsgHeader_Get(message, name, &value) == NATS_OK) {
                header_list::add(headers_, name, value);
            }
        }
        return true;
    }

    std::shared_ptr<delivery_pacer> pacer_;
    std::shared_ptr<mailbox> box_;
    std::size_t memberships_;
    std::string headers_;
    int left_in_burst_ = 0;
    time_point burst_time_;
};

} // namespace

intake::intake(uplink& link, const std::string& subject, const std::string& queue,
               std::shared_ptr<mailbox> into)
{
    const auto on_message = [](natsConnection*, natsSubscription* from, natsMsg* message,
                               void* to) {
        static_cast<deliverer*>(to)->deliver(from, message_pointer{message});
    };
    auto receiver = std::make_unique<deliverer>(link.pacer(), std::move(into), !queue.empty());
    natsSubscription* made = nullptr;
    const natsStatus status =
        queue.empty() ? natsConnection_Subscribe(&made, link.connection(), subject.c_str(),
                                                 on_message, receiver.get())
                      : natsConnection_QueueSubscribe(&made, link.connection(), subject.c_str(),
                                                      queue.c_str(), on_message, receiver.get());
    if (status != NATS_OK) {
        link.cut();
        return;
    }
    subscription_.reset(made);
    // Only this thread reads or closes the connection, so the subscription is still open.
    natsSubscription_SetOnCompleteCB(
        made, [](void* finished) { delete static_cast<deliverer*>(finished); }, receiver.release());
    // Messages wait there only while the delivery thread is starved. The default is 65,536.
    natsSubscription_SetPendingLimits(made, 1 << 20, 256 << 20);
}

void intake::drain()
{
    natsSubscription_Drain(subscription_.get());
}

std::uint64_t intake::newly_dropped()
{
    const std::int64_t before = dropped_;
    natsSubscription_GetDropped(subscription_.get(), &dropped_);
    return static_cast<std::uint64_t>(dropped_ - before);
}

} // namespace act::nats::detail

// nats.c alone. The loop keeps no deadlines, and its reply subjects can be guessed.

#include "harness/thread_per_call.hpp"
#include "nats/contenders.hpp"

#include <fmt/compile.h>
#include <nats/nats.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <utility>

namespace bench::on_nats {
namespace {

using message_pointer = std::unique_ptr<natsMsg, void (*)(natsMsg*)>;

void require(natsStatus status)
{
    if (status != NATS_OK) [[unlikely]] {
        fail(natsStatus_GetText(status));
    }
}

std::string_view data_of(const natsMsg* message)
{
    return {natsMsg_GetData(message), static_cast<std::size_t>(natsMsg_GetDataLength(message))};
}

class bare_connection {
public:
    bare_connection(const std::string& url, bool sends_at_once)
    {
        natsOptions* made = nullptr;
        require(natsOptions_Create(&made));
        const std::unique_ptr<natsOptions, void (*)(natsOptions*)> options{made,
                                                                           &natsOptions_Destroy};
        require(natsOptions_SetURL(made, url.c_str()));
        require(natsOptions_SetSendAsap(made, sends_at_once));
        require(natsConnection_Connect(&connection_, made));
    }

    bare_connection(const bare_connection&) = delete;
    bare_connection& operator=(const bare_connection&) = delete;

    /// Waits for the last callback.
    ~bare_connection()
    {
        if (subscription_ != nullptr) {
            natsSubscription_Destroy(subscription_);
            unsubscribed_.get_future().wait();
        }
        natsConnection_Destroy(connection_);
    }

    [[nodiscard]] natsConnection* get() const { return connection_; }

    void subscribe(const char* subject, const char* queue, natsMsgHandler handler, void* closure)
    {
        require(queue != nullptr ? natsConnection_QueueSubscribe(&subscription_, connection_,
                                                                 subject, queue, handler, closure)
                                 : natsConnection_Subscribe(&subscription_, connection_, subject,
                                                            handler, closure));
        require(natsSubscription_SetOnCompleteCB(
            subscription_, [](void* done) { static_cast<std::promise<void>*>(done)->set_value(); },
            &unsubscribed_));
        require(natsConnection_Flush(connection_));
    }

private:
    natsConnection* connection_ = nullptr;
    natsSubscription* subscription_ = nullptr;
    std::promise<void> unsubscribed_;
};

bool prefers_sending_at_once(const load& chosen)
{
    return chosen.in_flight < 64;
}

struct bare_responder : bare_connection {
    bare_responder(const std::string& url, bool sends_at_once) : bare_connection{url, sends_at_once}
    {
        const auto echo = [](natsConnection* back, natsSubscription*, natsMsg* request, void*) {
            natsConnection_Publish(back, natsMsg_GetReply(request), natsMsg_GetData(request),
                                   natsMsg_GetDataLength(request));
            natsMsg_Destroy(request);
        };
        subscribe("bench.echo", "q", echo, nullptr);
    }
};

/// Each reply's callback publishes the next request, so there is no thread of its own to wake.
class bare_loop {
public:
    bare_loop(trial& run, const std::string& url, const load& chosen, bool sends_at_once)
        : calls_{run, chosen}, responder_{url, sends_at_once}, requester_{url, sends_at_once}
    {
        const auto on_reply = [](natsConnection*, natsSubscription*, natsMsg* reply, void* self) {
            static_cast<bare_loop*>(self)->take({reply, &natsMsg_Destroy});
        };
        requester_.subscribe(fmt::format("{}*", inbox).c_str(), nullptr, on_reply, this);
        for (const std::scoped_lock held{mutex_}; opened_ < chosen.in_flight; ++opened_) {
            call();
        }
        std::future<void> ended = ended_.get_future();
        check(ended.wait_for(std::chrono::minutes{5}) == std::future_status::ready,
              "a call was lost");
        ended.get();
    }

private:
    /// As long as one from `natsInbox_Create`.
    static constexpr std::string_view inbox = "_INBOX.0123456789abcdefghijkl.";

    void call()
    {
        const std::uint64_t number = calls_.next_call();
        std::array<char, 64> reply{};
        fmt::format_to(reply.data(), FMT_COMPILE("{}{:x}"), inbox, number);
        const std::string_view payload = calls_.payload_of(number);
        require(natsConnection_PublishRequest(requester_.get(), "bench.echo", reply.data(),
                                              payload.data(), static_cast<int>(payload.size())));
    }

    void take(const message_pointer& reply)
    {
        const std::scoped_lock held{mutex_};
        if (has_failed_) {
            return;
        }
        try {
            const char* const digits = natsMsg_GetSubject(reply.get()) + inbox.size();
            if (calls_.replied(std::strtoull(digits, nullptr, 16), data_of(reply.get()))) {
                call();
            } else if (calls_.drained()) {
                ended_.set_value();
            }
        } catch (...) {
            has_failed_ = true;
            ended_.set_exception(std::current_exception());
        }
    }

    std::mutex mutex_;
    echo_window calls_;
    std::size_t opened_ = 0;
    bool has_failed_ = false;
    std::promise<void> ended_;
    bare_responder responder_;
    bare_connection requester_;
};

} // namespace

void bare_with_flusher(trial& run, const std::string& url, const load& chosen)
{
    const bare_loop loop{run, url, chosen, false};
}

void bare_sending_at_once(trial& run, const std::string& url, const load& chosen)
{
    const bare_loop loop{run, url, chosen, true};
}

void with_bare_responder(const std::string& url, const load& chosen,
                         const std::function<void()>& request)
{
    const bare_responder responder{url, prefers_sending_at_once(chosen)};
    request();
}

// `natsConnection_Request` always flushes.
void thread_per_request(trial& run, const std::string& url, const load& chosen)
{
    const bare_responder responder{url, prefers_sending_at_once(chosen)};
    const bare_connection requester{url, true};
    echo_window calls{run, chosen};
    std::deque<std::pair<std::uint64_t, thread_call<message_pointer>>> in_flight;
    const auto call = [&] {
        const std::uint64_t number = calls.next_call();
        auto request = [&requester, payload = std::string{calls.payload_of(number)}] {
            natsMsg* reply = nullptr;
            require(natsConnection_Request(&reply, requester.get(), "bench.echo", payload.data(),
                                           static_cast<int>(payload.size()),
                                           std::chrono::milliseconds{deadline}.count()));
            return message_pointer{reply, &natsMsg_Destroy};
        };
        in_flight.emplace_back(number, thread_call<message_pointer>{std::move(request)});
    };
    while (in_flight.size() < chosen.in_flight) {
        call();
    }
    for (; !in_flight.empty(); in_flight.pop_front()) {
        auto& [number, oldest] = in_flight.front();
        if (calls.replied(number, data_of(oldest.get().get()))) {
            call();
        }
    }
}

} // namespace bench::on_nats

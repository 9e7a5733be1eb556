#include "nats/uplink.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <stdexcept>

namespace act::nats::detail {
namespace {

/// What one read takes. Its messages are delivered only after it, while the next is parsed.
constexpr int io_buffer_size = 32 << 10;

/// Within what nats.c can add to its clock. To it, zero would mean no limit.
std::chrono::milliseconds in_milliseconds(timeout length)
{
    using std::chrono::milliseconds;
    return std::clamp<milliseconds>(std::chrono::ceil<milliseconds>(length.duration()),
                                    milliseconds{1}, std::chrono::days{20});
}

} // namespace

uplink::uplink(natsOptions* settings, const std::string& url, const broker_options& chosen,
               sleeper& driver)
    : driver_{driver}, peer_timeout_{in_milliseconds(chosen.peer_timeout)}
{
    attach_to(settings);
    natsOptions_SetServers(settings, nullptr, 0);
    natsOptions_SetTimeout(settings, in_milliseconds(chosen.connect_timeout).count());
    natsConnection* made = nullptr;
    natsStatus status = natsOptions_SetURL(settings, url.c_str());
    if (status == NATS_OK) {
        status = natsConnection_Connect(&made, settings);
    }
    if (status != NATS_OK) {
        throw std::runtime_error{describe_status(status)};
    }
    connection_.reset(made);
    max_payload_ = static_cast<std::size_t>(natsConnection_GetMaxPayload(made));
    watch_ = std::jthread{[this](const std::stop_token& stop) { keep_watch(stop); }};
}

// Closed in any other way, nats.c would wait for the server to take what is left.
uplink::~uplink()
{
    watch_.request_stop();
    cut();
    while (!is_lost()) {
        read();
    }
}

void uplink::attach_to(natsOptions* settings)
{
    const auto on_attach = [](void** closure, void* self, natsConnection*, natsSock socket) {
        *closure = self;
        fcntl(socket, F_SETFD, FD_CLOEXEC);
        const auto& copy =
            static_cast<uplink*>(self)->socket_.emplace(fcntl(socket, F_DUPFD_CLOEXEC, 0));
        return copy.number() >= 0 ? NATS_OK : NATS_SYS_ERROR;
    };
    const auto on_output = [](void* closure, bool waiting) {
        auto& self = *static_cast<uplink*>(closure);
        self.has_output_ = waiting;
        if (std::this_thread::get_id() != self.driving_thread_) {
            self.driver_.wake();
        }
        return NATS_OK;
    };
    natsOptions_SetEventLoop(
        settings, this, on_attach, [](void*, bool) { return NATS_OK; }, on_output,
        [](void*) { return NATS_OK; });
    natsOptions_SetAllowReconnect(settings, false);
    natsOptions_SetRetryOnFailedConnect(settings, false, nullptr, nullptr);
    natsOptions_SetPingInterval(settings, 0);
    natsOptions_UseGlobalMessageDelivery(settings, true);
    natsOptions_SetSendAsap(settings, true);
    natsOptions_SetIOBufSize(settings, io_buffer_size);
    // Under TLS a write does block.
    natsOptions_SetWriteDeadline(settings, peer_timeout_.count());
    // Its own prints on stderr. `complaint` has the text.
    natsOptions_SetErrorHandler(
        settings, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
}

// Messages

void uplink::publish(const letter& outgoing)
{
    // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): they end in nulls, or have a size.
    const char* const subject = outgoing.subject.data();
    const char* const reply = outgoing.reply.empty() ? nullptr : outgoing.reply.data();
    const char* const data = outgoing.data.data();
    // NOLINTEND(bugprone-suspicious-stringview-data-usage)
    const auto size = static_cast<int>(outgoing.data.size());
    natsConnection* const to = connection_.get();
    natsStatus status = NATS_OK;
    if (outgoing.headers.empty()) [[likely]] {
        status = reply != nullptr ? natsConnection_PublishRequest(to, subject, reply, data, size)
                                  : natsConnection_Publish(to, subject, data, size);
    } else {
        natsMsg* made = nullptr;
        status = natsMsg_Create(&made, subject, reply, data, size);
        const message_pointer message{made};
        outgoing.headers.for_each([&](const char* name, const char* value) {
            status = status == NATS_OK ? natsMsgHeader_Set(made, name, value) : status;
        });
        status = status == NATS_OK ? natsConnection_PublishMsg(to, made) : status;
    }
    if (status != NATS_OK) [[unlikely]] {
        cut(); // It may be half written, and a loss is what every sender knows how to report.
    }
}

void uplink::ask_for(const std::string& subject)
{
    natsSubscription* made = nullptr;
    if (natsConnection_SubscribeSync(&made, connection_.get(), subject.c_str()) != NATS_OK) {
        cut();
    }
    natsSubscription_Destroy(made);
}

// The socket

void uplink::write()
{
    natsConnection_ProcessWriteEvent(connection_.get());
}

void uplink::read()
{
    pacer_->begin_read();
    natsConnection_ProcessReadEvent(connection_.get());
    pacer_->end_read();
    ++reads_;
}

void uplink::cut() const noexcept
{
    shutdown(socket(), SHUT_RDWR);
}

// Watching the server

std::uint64_t uplink::start_round_trip()
{
    const std::scoped_lock held{mutex_};
    asked_.notify_one();
    return ++round_trips_asked_;
}

void uplink::keep_watch(const std::stop_token& stop)
{
    while (!stop.stop_requested()) {
        std::unique_lock held{mutex_};
        asked_.wait_for(held, stop, peer_timeout_ / 2,
                        [this] { return round_trips_asked_ != round_trips_; });
        const std::uint64_t asked = round_trips_asked_;
        held.unlock();

        const std::uint64_t reads_before = reads_;
        const natsStatus status =
            natsConnection_FlushTimeout(connection_.get(), peer_timeout_.count());
        if (status == NATS_OK) {
            round_trips_ = asked;
            driver_.wake();
        } else if (status != NATS_TIMEOUT || reads_ == reads_before) {
            went_silent_ = status == NATS_TIMEOUT;
            cut();
            return;
        }
    }
}

bool uplink::is_lost() const
{
    return natsConnection_IsClosed(connection_.get());
}

std::string uplink::cause_of_loss() const
{
    if (went_silent_) {
        return "it stopped answering";
    }
    const char* text = "";
    const natsStatus status = natsConnection_GetLastError(connection_.get(), &text);
    const bool server_said_why = status == NATS_ERR || status == NATS_CONNECTION_AUTH_FAILED;
    return server_said_why && *text != '\0' ? text : natsStatus_GetText(status);
}

std::string_view uplink::complaint() const
{
    const char* text = "";
    return natsConnection_GetLastError(connection_.get(), &text) == NATS_NOT_PERMITTED ? text : "";
}

bool uplink::has_overflowed() const
{
    const char* text = "";
    return natsConnection_GetLastError(connection_.get(), &text) == NATS_SLOW_CONSUMER;
}

std::vector<std::string> uplink::discovered() const
{
    char** urls = nullptr;
    int count = 0;
    natsConnection_GetDiscoveredServers(connection_.get(), &urls, &count);
    const owned<void, &std::free> list{static_cast<void*>(urls)};
    std::vector<std::string> all;
    for (char* const url : std::span{urls, static_cast<std::size_t>(count)}) {
        all.emplace_back(owned<char, &std::free>{url}.get());
    }
    return all;
}

} // namespace act::nats::detail

#include "nats/pump.hpp"

#include "nats/key_files.hpp"
#include "nats/subject.hpp"
#include "proactor/backoff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <functional>
#include <future>
#include <random>

namespace act::nats::detail {

/// The thread shares the pump, so one that a server keeps waiting can be left to end by itself.
class pump::thread_owner {
public:
    explicit thread_owner(const std::shared_ptr<pump>& driven) : pump_{driven}
    {
        std::promise<void> ending;
        ended_ = ending.get_future();
        thread_ = std::thread{[driven, ending = std::move(ending)]() mutable {
            sigset_t broken_pipe;
            sigemptyset(&broken_pipe);
            sigaddset(&broken_pipe, SIGPIPE);
            pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
            driven->run();
            ending.set_value();
        }};
    }

    thread_owner(const thread_owner&) = delete;
    thread_owner& operator=(const thread_owner&) = delete;

    ~thread_owner()
    {
        if (pump_->is_inherited()) {
            act::detail::never_destroy(pump_);
            act::detail::never_destroy(std::make_shared<std::thread>(std::move(thread_)));
            return;
        }
        pump_->stopping_ = true;
        pump_->wake();
        ended_.wait_for(std::chrono::milliseconds{250}) == std::future_status::ready
            ? thread_.join()
            : thread_.detach();
    }

private:
    std::shared_ptr<pump> pump_;
    std::future<void> ended_;
    std::thread thread_;
};

pump::pump(std::string_view urls, const broker_options& chosen)
    : options_{chosen}, servers_{urls, chosen}
{
    valid_subject(chosen.inbox_prefix);
}

std::shared_ptr<pump> pump::start(std::string_view urls, const broker_options& chosen)
{
    const auto made = std::make_shared<pump>(urls, chosen);
    return {std::make_shared<thread_owner>(made), made.get()};
}

void pump::enrol(std::shared_ptr<mailbox> box)
{
    if (is_inherited()) {
        throw system_error{last_error()};
    }
    const std::scoped_lock held{mutex_};
    newcomers_.emplace_back(std::move(box));
}

std::string pump::server() const
{
    if (is_inherited()) {
        return {};
    }
    const std::scoped_lock held{mutex_};
    return server_;
}

act::error pump::last_error() const
{
    if (is_inherited()) {
        return act::detail::inherited_error("nats::broker");
    }
    const std::scoped_lock held{mutex_};
    return last_error_;
}

void pump::set_status(std::string server, act::error error)
{
    const std::scoped_lock held{mutex_};
    server_ = std::move(server);
    last_error_ = error ? error : last_error_;
}

// Finding a server

void pump::run()
{
    act::detail::backoff pauses{options_.first_backoff, options_.last_backoff};
    while (!stopping_) {
        const time_point began = clock::now();
        use_a_server();
        // The pause counts from the start, so a connection that lasted is replaced at once.
        const clock::duration lasted = clock::now() - began;
        if (lasted > options_.last_backoff.duration()) {
            pauses.reset();
        }
        pause_for(pauses.next(std::random_device{}()).duration() - lasted);
    }
}

void pump::pause_for(clock::duration length)
{
    const time_point end = timeout{length}.after(clock::now());
    while (!stopping_ && clock::now() < end) {
        sleeper_.sleep({.fd = -1, .events = 0, .revents = 0}, end - clock::now());
    }
}

void pump::use_a_server()
{
    std::string reason = "cannot connect to NATS";
    for (std::size_t left = servers_.size(); left != 0 && !stopping_; --left) {
        const std::string url = servers_.next();
        std::optional<uplink> link;
        try {
            connect(link, url);
        } catch (const std::runtime_error& failure) {
            fmt::format_to(std::back_inserter(reason), "{} {}: {}",
                           left == servers_.size() ? " at" : ";", url, failure.what());
            continue;
        }
        set_status(url, {});
        serve(*link);
        reason = fmt::format("lost NATS at {}: {}", url, link->cause_of_loss());
        set_status({}, stopping_ ? act::error{} : explain(errc::disconnected, reason));
        servers_.learn(link->discovered());
        for (courier& each : couriers_) {
            each.on_lost(reason);
        }
        return;
    }
    set_status({}, explain(errc::disconnected, reason));
    update_couriers();
    for (courier& each : couriers_) {
        each.on_unreachable(reason);
    }
    couriers_.remove_if(std::mem_fn(&courier::is_finished));
}

void pump::connect(std::optional<uplink>& link, const std::string& url)
{
    for (int tries_left = 4; !link; --tries_left) {
        try {
            link.emplace(servers_.settings(), url, options_, sleeper_);
        } catch (const std::runtime_error& failure) {
            if (tries_left == 1 || std::strstr(failure.what(), unlucky_nonce) == nullptr) {
                throw;
            }
        }
    }
}

// Using it

void pump::serve(uplink& link)
{
    complaint_.clear();
    for (courier& each : couriers_) {
        each.on_connected(link);
    }
    while (!link.is_lost()) {
        // What was posted before the stop goes out too, as far as the socket takes it.
        const bool is_last = stopping_;
        const bool has_more = send(link);
        if (is_last && !has_more) {
            return;
        }
        const auto wanted = static_cast<short>(link.has_output() ? POLLIN | POLLOUT : POLLIN);
        const short ready = sleeper_.sleep({.fd = link.socket(), .events = wanted, .revents = 0},
                                           has_more ? clock::duration{} : timeout::never());
        if ((ready & ~POLLOUT) != 0) {
            receive(link);
        }
    }
}

// Nothing leaves a mailbox while the socket is full, so it can still expire or be withdrawn.
bool pump::send(uplink& link)
{
    if (link.has_output()) {
        link.write();
    }
    const bool has_room = !link.has_output();
    bool has_more = false;
    update_couriers();
    bool is_held = is_probing();
    for (courier& each : couriers_) {
        has_more |= has_room && (!is_held || stopping_) && each.send(link);
        each.confirm(link, /*may_probe=*/!is_held);
        is_held |= each.is_probing();
    }
    couriers_.remove_if(std::mem_fn(&courier::is_finished));
    has_more |= is_held && !is_probing();
    if (has_room && link.has_output()) {
        link.write();
    }
    return has_more && !link.has_output();
}

bool pump::is_probing() const noexcept
{
    return std::ranges::any_of(couriers_, &courier::is_probing);
}

void pump::receive(uplink& link)
{
    link.read();
    if (link.has_overflowed()) [[unlikely]] {
        std::ranges::for_each(couriers_, &courier::on_overflow);
    }
    if (const std::string_view text = link.complaint(); text != complaint_) {
        complaint_ = text;
        set_status(server(), text.empty() ? act::error{} : explain(errc::failed, text));
        for (courier& each : couriers_) {
            each.on_complaint(text);
        }
    }
}

void pump::update_couriers()
{
    const std::scoped_lock held{mutex_};
    couriers_.splice(couriers_.end(), newcomers_);
}

} // namespace act::nats::detail

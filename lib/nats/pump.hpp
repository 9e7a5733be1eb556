#pragma once

#include "nats/courier.hpp"

#include <act/core/detail/process_epoch.hpp>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace act::nats::detail {

/// The broker's thread: it keeps one uplink going, and moves letters between that and the
/// mailboxes. Public members are for any thread, and none but `run` waits for a server.
class pump {
public:
    pump(std::string_view urls, const broker_options& chosen);

    /// Runs a new pump on a thread of its own, until the last copy of the result is gone.
    [[nodiscard]] static std::shared_ptr<pump> start(std::string_view urls,
                                                     const broker_options& chosen);

    [[nodiscard]] const broker_options& options() const noexcept { return options_; }

    /// In the child of a fork there is no thread, and the connection is the parent's.
    [[nodiscard]] bool is_inherited() const noexcept { return epoch_.is_inherited(); }

    void enrol(std::shared_ptr<mailbox> box);
    /// A mailbox has new letters, or has closed.
    void wake() noexcept { sleeper_.wake(); }

    [[nodiscard]] std::string server() const;
    [[nodiscard]] act::error last_error() const;

private:
    class thread_owner;

    void run();
    /// Tries each server, and stays with the first that answers until it is lost.
    void use_a_server();
    void connect(std::optional<uplink>& link, const std::string& url);
    void serve(uplink& link);
    /// True if more could be sent at once.
    bool send(uplink& link);
    [[nodiscard]] bool is_probing() const noexcept;
    void receive(uplink& link);
    void pause_for(clock::duration length);
    void update_couriers();
    void set_status(std::string server, act::error error);

    act::detail::process_epoch epoch_;
    broker_options options_;
    server_pool servers_;
    sleeper sleeper_;
    std::atomic<bool> stopping_ = false;
    std::list<courier> couriers_;
    std::string complaint_;

    mutable std::mutex mutex_;
    std::list<courier> newcomers_;
    std::string server_;
    act::error last_error_;
};

} // namespace act::nats::detail

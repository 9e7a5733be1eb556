#pragma once

#include "nats/delivery_pacer.hpp"
#include "nats/letter.hpp"
#include "nats/server_pool.hpp"
#include "nats/sleeper.hpp"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace act::nats::detail {

/// One nats.c connection to one server, from its handshake to its loss.
///
/// The broker's thread drives it as nats.c's "external event loop". So publishing only fills a
/// buffer, and each batch is one write, with no wait for a flusher.
/// It never reconnects, so nothing that was meant for one connection goes out on the next.
class uplink {
public:
    /// Blocks for the handshake. Throws `std::runtime_error` with the cause.
    uplink(natsOptions* settings, const std::string& url, const broker_options& chosen,
           sleeper& driver);
    uplink(const uplink&) = delete;
    uplink& operator=(const uplink&) = delete;
    ~uplink();

    [[nodiscard]] natsConnection* connection() const noexcept { return connection_.get(); }
    [[nodiscard]] std::size_t max_payload() const noexcept { return max_payload_; }

    [[nodiscard]] const std::shared_ptr<delivery_pacer>& pacer() const noexcept { return pacer_; }

    /// Its subjects must be valid, and end in nulls.
    void publish(const letter& outgoing);

    /// Subscribes and at once unsubscribes, so that the server complains if it would.
    void ask_for(const std::string& subject);

    [[nodiscard]] int socket() const noexcept { return socket_->number(); }
    [[nodiscard]] bool has_output() const noexcept { return has_output_; }
    void write();
    /// Only when the socket is readable: under TLS, nats.c waits for a whole record.
    void read();

    /// Once `round_trips()` reaches the result, the server has all that is published so far.
    [[nodiscard]] std::uint64_t start_round_trip();
    [[nodiscard]] std::uint64_t round_trips() const noexcept { return round_trips_; }

    /// Any thread. The next read finds the connection lost.
    void cut() const noexcept;
    [[nodiscard]] bool is_lost() const;
    [[nodiscard]] std::string cause_of_loss() const;
    /// The last thing that the server did not permit, in its words.
    [[nodiscard]] std::string_view complaint() const;
    /// Whether nats.c has dropped messages of some subscription.
    [[nodiscard]] bool has_overflowed() const;
    [[nodiscard]] std::vector<std::string> discovered() const;

private:
    void attach_to(natsOptions* settings);
    void keep_watch(const std::stop_token& stop);

    sleeper& driver_;
    std::thread::id driving_thread_ = std::this_thread::get_id();
    std::chrono::milliseconds peer_timeout_;
    /// A duplicate, whose number cannot pass to another file when nats.c closes its own.
    std::optional<act::detail::descriptor> socket_;
    std::atomic<bool> has_output_ = false;
    owned<natsConnection, &natsConnection_Destroy> connection_;
    std::size_t max_payload_ = 0;
    std::shared_ptr<delivery_pacer> pacer_ = std::make_shared<delivery_pacer>();

    // nats.c's only ping blocks until the answer has been read, so it takes a second thread.
    std::mutex mutex_;
    std::condition_variable_any asked_;
    std::uint64_t round_trips_asked_ = 0;
    std::atomic<std::uint64_t> round_trips_ = 0;
    std::atomic<std::uint64_t> reads_ = 0;
    std::atomic<bool> went_silent_ = false;
    std::jthread watch_;
};

} // namespace act::nats::detail

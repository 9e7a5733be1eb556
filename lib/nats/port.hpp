#pragma once

#include "nats/mailbox.hpp"

#include <act/nats/broker.hpp>
#include <act/proactor/initiator.hpp>

#include <memory>
#include <optional>
#include <string>

namespace act::nats::detail {

/// A loop's way to a broker, for one client, service or topic. Nothing here waits for a server.
class port {
public:
    /// `on_news` runs in a turn, when letters have come or a mark is settled. It may destroy this.
    port(const initiator& loop, broker through, act::detail::unique_function<void()> on_news);
    port(const port&) = delete;
    port& operator=(const port&) = delete;

    /// What was queued is still sent, and then the subscriptions end.
    ~port();

    [[nodiscard]] const broker_options& options() const noexcept;

    /// Queues a copy until `flush`, and returns its serial number.
    std::uint64_t add(const letter& outgoing);
    void flush();
    /// For a letter that was flushed. False if it is too late.
    bool withdraw(std::uint64_t serial) { return box_->withdraw(serial); }

    /// Bytes that wait for the socket.
    [[nodiscard]] std::size_t backlog() const noexcept { return box_->backlog() + staged_.bytes(); }

    /// Flushes, and keeps `io.run()` going until the server has it all, or none can be reached.
    void mark();
    [[nodiscard]] bool is_settled() const noexcept { return receipt_.settled >= marked_; }
    /// Why the last mark to be settled was not confirmed.
    [[nodiscard]] act::error mark_error() const noexcept { return receipt_.error; }

    /// Replaces `letters` with those that have come.
    void collect(letter_batch& letters);
    /// Messages on this subject then come by `collect_expedited` instead.
    void expedite(std::string subject) { box_->expedite(std::move(subject)); }
    void collect_expedited(letter_batch& letters);
    /// Has `on_news` run again in a later turn, for letters that were left.
    void remind() noexcept { bell_.notify(); }
    [[nodiscard]] bool is_in_a_queue() const noexcept { return box_->memberships != 0; }

private:
    void on_ring();
    /// In the child of a fork, does what the broker's thread does when no server can be reached.
    void report_inherited();

    initiator loop_;
    broker broker_;
    act::detail::unique_function<void()> on_news_;
    act::detail::wake_up_event bell_;
    std::shared_ptr<mailbox> box_;

    std::shared_ptr<void> fork_watch_;
    letter_batch staged_;
    std::uint64_t serial_ = 0;
    std::uint64_t marked_ = 0;
    mailbox::receipt receipt_;
    std::optional<asio::any_io_executor> work_;
};

} // namespace act::nats::detail

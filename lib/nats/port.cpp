#include "nats/port.hpp"

#include "nats/pump.hpp"
#include "services/fork_watch.hpp"

#include <asio/execution/outstanding_work.hpp>
#include <asio/prefer.hpp>

namespace act::nats::detail {

port::port(const initiator& loop, broker through, act::detail::unique_function<void()> on_news)
    : loop_{loop},
      broker_{std::move(through)},
      on_news_{std::move(on_news)},
      bell_{loop, [this] { on_ring(); }},
      box_{std::make_shared<mailbox>(bell_, options().max_unread)},
      fork_watch_{act::detail::watch_for_fork(loop, [this] { report_inherited(); })}
{
    broker_.pump_->enrol(box_);
}

port::~port()
{
    if (!broker_.pump_->is_inherited()) {
        flush();
        box_->close();
        broker_.pump_->wake();
    }
    bell_.cancel();
}

const broker_options& port::options() const noexcept
{
    return broker_.pump_->options();
}

std::uint64_t port::add(const letter& outgoing)
{
    // A batch leaves the mailbox whole, and is then beyond withdrawal.
    constexpr std::size_t full_batch = 64 << 10;
    staged_.push(outgoing);
    if (staged_.bytes() >= full_batch) {
        flush();
    }
    return serial_++;
}

void port::report_inherited()
{
    const act::error refusal = broker_.pump_->last_error();
    staged_.clear();
    box_->report_loss(serial_, refusal.message());
    box_->settle({.settled = serial_, .error = refusal});
}

void port::flush()
{
    if (staged_.empty()) {
        return;
    }
    if (broker_.pump_->is_inherited()) [[unlikely]] {
        report_inherited();
    } else {
        box_->post(staged_);
        broker_.pump_->wake();
    }
}

void port::mark()
{
    marked_ = add({.what = letter::kind::mark}) + 1;
    flush();
    if (!work_) {
        work_ = asio::prefer(loop_.get_executor(), asio::execution::outstanding_work.tracked);
    }
}

void port::collect(letter_batch& letters)
{
    letters.clear();
    box_->collect(letters);
}

void port::collect_expedited(letter_batch& letters)
{
    letters.clear();
    box_->collect_expedited(letters);
}

void port::on_ring()
{
    if (!is_settled()) {
        receipt_ = box_->last_receipt();
        if (is_settled()) {
            work_.reset();
        }
    }
    on_news_();
}

} // namespace act::nats::detail

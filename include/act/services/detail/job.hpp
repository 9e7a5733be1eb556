#pragma once

#include <act/core/detail/block_pool.hpp>
#include <act/core/detail/list.hpp>
#include <act/core/ticket.hpp>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

namespace act::detail {

struct unrecycled_tag;

/// Work for a pool's thread, and the ticket that it answers.
class job : public list_node<job>, public list_node<unrecycled_tag> {
public:
    using list_node<job>::unlink;

    /// Does the work, and keeps the outcome.
    virtual void run(const std::stop_token& stop) noexcept = 0;
    /// Gives the ticket back with that outcome, on any thread.
    virtual void answer() noexcept = 0;
    /// Gives the ticket back with the work undone.
    virtual void discard(act::error reason) noexcept = 0;
    /// Loop only.
    virtual void recycle(block_pool& memory) noexcept = 0;

    any_ticket ticket;
    /// The stop source of the thread that is running it.
    std::stop_source* runner = nullptr;
    /// The number of the batch that it goes out in.
    std::uint64_t batch = 0;
    /// No thread has taken it yet.
    bool queued = true;

protected:
    explicit job(any_ticket&& work) noexcept : ticket{std::move(work)} {}
    ~job() = default;
};

/// A job whose `Body` has `run(stop)` and `answer(ticket)`.
template <class Body>
class job_of final : public job {
public:
    template <class Source>
    job_of(any_ticket&& work, Source&& source)
        : job{std::move(work)}, body_{std::in_place, std::forward<Source>(source)}
    {
    }

    void run(const std::stop_token& stop) noexcept override { body_->run(stop); }

    void answer() noexcept override
    {
        body_->answer(std::move(ticket));
        body_.reset();
    }

    void discard(act::error reason) noexcept override
    {
        body_.reset();
        std::move(ticket).fail(reason);
    }

    void recycle(block_pool& memory) noexcept override { memory.destroy(this); }

private:
    std::optional<Body> body_;
};

} // namespace act::detail

#pragma once

#include <act/core/detail/block_pool.hpp>
#include <act/core/detail/list.hpp>
#include <act/core/ticket.hpp>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

namespace act::detail {

/// Work for a pool's thread, and the ticket that it answers.
class job : public list_node<job> {
public:
    /// Does the work and gives the ticket back.
    virtual void run(const std::stop_token& stop) noexcept = 0;
    /// Gives the ticket back with the work undone.
    virtual void discard(std::error_code reason) noexcept = 0;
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

/// A job that calls `Body::run(body, ticket, stop)`. The body is in an optional, which that call
/// empties, so that it can let go of what it owns before the handler can run.
template <class Body>
class job_of final : public job {
public:
    job_of(any_ticket&& work, Body&& body) : job{std::move(work)}, body_{std::move(body)} {}

    void run(const std::stop_token& stop) noexcept override
    {
        Body::run(body_, std::move(ticket), stop);
    }

    void discard(std::error_code reason) noexcept override
    {
        body_.reset();
        std::move(ticket).fail(reason);
    }

    void recycle(block_pool& memory) noexcept override { memory.destroy(this); }

private:
    std::optional<Body> body_;
};

} // namespace act::detail

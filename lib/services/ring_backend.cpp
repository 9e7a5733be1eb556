// Files on io_uring. The token of an operation is its user_data.

#include "services/file_backend.hpp"

#ifdef ACT_HAS_LIBURING

#include "services/fork_watch.hpp"
#include "services/ring.hpp"

#include <act/asio.hpp>
#include <act/core/alarm.hpp>

#include ACT_ASIO_HEADER(posix/stream_descriptor.hpp)

#include <chrono>
#include <memory_resource>
#include <thread>
#include <unordered_map>

#include <fcntl.h>

namespace act::detail {
namespace {

constexpr int submissions_per_turn = 1024;

/// The pause when the kernel is too short of memory to take anything.
constexpr std::chrono::milliseconds shortage_pause{1};

/// The kernel copies cached data inside the submission, on the loop's time. Past this many bytes in
/// one submission, large transfers go to the kernel's own threads.
constexpr std::size_t inline_bytes = std::size_t{256} << 10;
constexpr std::size_t large_transfer = std::size_t{64} << 10;

void prepare_call(io_uring_sqe* entry, const file_request& request) noexcept
{
    switch (request.verb) {
    case file_verb::open:
        io_uring_prep_openat(entry, AT_FDCWD, request.path.c_str(), request.flags, request.mode);
        break;
    case file_verb::read:
        io_uring_prep_read(entry, request.target->number(), request.buffer.data(),
                           request.next_size(), request.offset);
        break;
    case file_verb::write:
        io_uring_prep_write(entry, request.target->number(), request.buffer.data(),
                            request.next_size(), request.offset);
        break;
    case file_verb::sync:
        io_uring_prep_fsync(entry, request.target->number(), 0);
        break;
    case file_verb::close:
        io_uring_prep_close(entry, request.target->release());
        break;
    }
}

class ring_backend final : public file_backend, public std::enable_shared_from_this<ring_backend> {
public:
    ring_backend(const initiator& loop, const file_options& chosen)
        : loop_{loop},
          max_queued_{chosen.max_queued},
          ring_{chosen.ring_entries},
          signal_{loop.get_executor()},
          next_flush_{loop, [this] { flush(); }},
          closing_{loop, [this] { stop(); }},
          fork_watch_{watch_for_fork(loop, [this] { next_flush_.soon(); })}
    {
        // After the close no turn reaps completions, and a waiting handler may own this service.
        closing_.at_close();
    }

    void start(any_ticket work, file_request&& request) override
    {
        if (operations_.size() >= max_queued_) {
            std::move(work).fail(errc::overloaded);
            return;
        }
        const token key = work.token();
        operation& added =
            operations_.try_emplace(key, std::move(work), std::move(request)).first->second;
        send_soon(added);
        added.ticket.hold();
        added.ticket.on_cancel([this, &added] { cancel(added); });
    }

    // Tearing down a ring does not wait for its operations, so this does.
    void stop() noexcept override
    {
        if (left_to_parent()) {
            return;
        }
        stopped_ = true;
        for (auto next = operations_.begin(); next != operations_.end();) {
            cancel((next++)->second);
        }
        while (!operations_.empty()) {
            if (!has_unsent()) {
                ring_.wait();
            } else if (submit() == 0) {
                std::this_thread::sleep_for(shortage_pause);
            }
            reap();
        }
        next_flush_.cancel();
        watch_signal();
    }

private:
    struct operation : list_node<operation> {
        operation(any_ticket&& work, file_request&& asked) noexcept
            : ticket{std::move(work)}, request{std::move(asked)}
        {
        }

        any_ticket ticket;
        file_request request;
        /// The kernel may use its buffer until its own completion comes, whatever a cancel reports.
        bool in_ring = false;
    };

    /// The child of a fork shares the ring, the eventfd and perhaps the epoll set with its parent.
    /// So it ends its copies of the operations, and touches none of the three, even to destroy it.
    [[nodiscard]] bool left_to_parent() noexcept
    {
        if (!epoch_.is_inherited()) [[likely]] {
            return false;
        }
        if (!std::exchange(is_leaked_, true)) {
            never_destroy(shared_from_this());
            next_flush_.cancel();
            asio_error_code not_watching;
            signal_.cancel(not_watching);
            while (!operations_.empty()) {
                auto taken = operations_.extract(operations_.begin());
                std::move(taken.mapped().ticket).fail(inherited_error("file_service"));
            }
        }
        return true;
    }

    void send_soon(operation& target) noexcept
    {
        unsent_.push_back(target);
        if (!next_flush_.is_set()) {
            next_flush_.soon();
        }
    }

    void cancel(operation& target) noexcept
    {
        if (left_to_parent()) {
            return;
        }
        if (!target.in_ring) {
            finish(target, -ECANCELED);
        } else if (target.request.verb != file_verb::close) {
            send_soon(target);
        }
    }

    // Cached data is read inside the submission, so most completions are there straight after it.
    void flush() noexcept
    {
        if (left_to_parent()) {
            return;
        }
        reap();
        for (int submitted = 0; has_unsent();) {
            if (submitted >= submissions_per_turn) {
                next_flush_.at_end_of_turn();
                break;
            }
            const int taken = submit();
            submitted += taken;
            if (reap() == 0 && taken == 0) {
                next_flush_.after(shortage_pause);
                break;
            }
        }
        watch_signal();
    }

    [[nodiscard]] bool has_unsent() const noexcept
    {
        return !unsent_.empty() || ring_.has_unsubmitted();
    }

    int submit() noexcept
    {
        prepared_bytes_ = 0;
        for (io_uring_sqe* entry = nullptr; !unsent_.empty() && (entry = ring_.next_entry());) {
            prepare(entry, unsent_.pop_front());
        }
        const int taken = ring_.submit();
        if (taken < 0 && taken != -EINTR && taken != -EAGAIN && taken != -EBUSY &&
            taken != -ENOMEM) {
            fatal("io_uring stopped taking submissions while it may still hold buffers");
        }
        return std::max(taken, 0);
    }

    void prepare(io_uring_sqe* entry, operation& target) noexcept
    {
        const std::uint64_t bits = target.ticket.token().bits();
        if (std::exchange(target.in_ring, true)) {
            io_uring_prep_cancel64(entry, bits, 0);
            io_uring_sqe_set_data64(entry, token{}.bits());
        } else {
            prepare_call(entry, target.request);
            io_uring_sqe_set_data64(entry, bits);
            const std::size_t size = target.request.buffer.size();
            prepared_bytes_ += size;
            if (size >= large_transfer && prepared_bytes_ > inline_bytes) {
                io_uring_sqe_set_flags(entry, IOSQE_ASYNC);
            }
            ++in_ring_;
        }
    }

    int reap() noexcept
    {
        int count = 0;
        for (; const auto next = ring_.next_completion(); ++count) {
            const auto found = operations_.find(token::from_bits(next->user_data));
            if (found != operations_.end()) {
                advance(found->second, next->result);
            }
        }
        return count;
    }

    void advance(operation& target, int result) noexcept
    {
        target.in_ring = false;
        --in_ring_;
        if (!target.request.needs_another_call(result)) {
            finish(target, result);
        } else if (stopped_ || target.ticket.stopped()) {
            finish(target, -ECANCELED);
        } else {
            unsent_.push_back(target);
        }
    }

    // Out of the table first: with the proactor gone, the ticket destroys its handler, which may
    // own this service.
    void finish(operation& target, int result) noexcept
    {
        target.unlink();
        const auto taken = operations_.extract(target.ticket.token());
        target.request.finish(std::move(target.ticket), result);
    }

    // Asio watches the eventfd only while the kernel has work. So `io.run()` can return when idle,
    // and reads that complete at once cause no wake-up.
    void watch_signal() noexcept
    {
        if (in_ring_ == 0) {
            if (signal_.is_open()) {
                signal_.release();
            }
            return;
        }
        asio_error_code refused;
        if (!signal_.is_open()) {
            signal_.assign(ring_.signal(), refused);
        }
        if (refused) {
            next_flush_.after(shortage_pause);
        } else if (!std::exchange(watching_, true)) {
            signal_.async_wait(asio::posix::descriptor_base::wait_read,
                               [weak = weak_from_this()](std::error_code /*released*/) {
                                   if (const auto self = weak.lock()) {
                                       self->on_signal();
                                   }
                               });
        }
    }

    void on_signal()
    {
        if (left_to_parent()) {
            return;
        }
        watching_ = false;
        ring_.clear_signal();
        loop_.run_in_turn([this] { flush(); });
    }

    initiator loop_;
    std::size_t max_queued_;
    ring ring_;
    asio::posix::stream_descriptor signal_;
    alarm next_flush_;
    alarm closing_;
    process_epoch epoch_;
    std::shared_ptr<void> fork_watch_;
    std::pmr::unsynchronized_pool_resource memory_;
    std::pmr::unordered_map<token, operation> operations_{&memory_};
    /// Operations that need a submission entry: for their next call, or for a cancel if they are
    /// already in the ring.
    list<operation> unsent_;
    std::size_t in_ring_ = 0;
    std::size_t prepared_bytes_ = 0;
    bool watching_ = false;
    bool stopped_ = false;
    bool is_leaked_ = false;
};

} // namespace

std::shared_ptr<file_backend> make_ring_backend(const initiator& loop, const file_options& chosen)
{
    return std::make_shared<ring_backend>(loop, chosen);
}

} // namespace act::detail

#else

std::shared_ptr<act::detail::file_backend>
act::detail::make_ring_backend(const initiator& /*loop*/, const file_options& /*chosen*/)
{
    throw explain(errc::unsupported, "act was built without liburing");
}

#endif

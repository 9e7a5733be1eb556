#pragma once

#include "services/descriptor.hpp"

#include <liburing.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <system_error>

namespace act::detail {

/// An io_uring that is known to do all that files need, and the eventfd that it signals.
///
/// It has none of the flags that tie a ring to one thread, since a strand is not one.
class ring {
public:
    struct completion {
        std::uint64_t user_data;
        int result;
    };

    /// Throws an `act::system_error` that says why the kernel refused.
    explicit ring(unsigned entries) : signal_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)}
    {
        check(signal_.number() < 0 ? -errno : 0);
        check(io_uring_queue_init(entries, &storage_, 0));
        ring_.reset(&storage_);
        // Linux 5.6 brought this flag, with open, read, write and close, and 5.5 the other.
        constexpr unsigned needed = IORING_FEAT_RW_CUR_POS | IORING_FEAT_NODROP;
        if ((storage_.features & needed) != needed) {
            throw explain(errc::unsupported, "io_uring needs Linux 5.6");
        }
        check(io_uring_register_eventfd(ring_.get(), signal_.number()));

        // A sandbox can allow a ring and still forbid its use.
        io_uring_prep_nop(next_entry());
        check(submit());
        static_cast<void>(next_completion());
    }

    /// Becomes readable after a completion. Signals merge, and can be spurious.
    [[nodiscard]] int signal() const noexcept { return signal_.number(); }

    void clear_signal() const noexcept
    {
        eventfd_t count = 0;
        ::eventfd_read(signal_.number(), &count);
    }

    /// Null if the submission queue is full.
    [[nodiscard]] io_uring_sqe* next_entry() noexcept { return io_uring_get_sqe(ring_.get()); }

    [[nodiscard]] bool has_unsubmitted() const noexcept
    {
        return io_uring_sq_ready(ring_.get()) != 0;
    }

    /// How many entries the kernel took, or a negative errno. The rest stay queued.
    [[nodiscard]] int submit() noexcept { return io_uring_submit(ring_.get()); }

    /// Does not wait. It also fetches what overflowed the completion queue.
    [[nodiscard]] std::optional<completion> next_completion() noexcept
    {
        io_uring_cqe* entry = nullptr;
        if (io_uring_peek_cqe(ring_.get(), &entry) != 0) {
            return std::nullopt;
        }
        const completion taken{entry->user_data, entry->res};
        io_uring_cqe_seen(ring_.get(), entry);
        return taken;
    }

    /// Blocks until there is a completion, or a signal interrupts.
    void wait() noexcept
    {
        io_uring_cqe* entry = nullptr;
        io_uring_wait_cqe(ring_.get(), &entry);
    }

private:
    struct exit_ring {
        void operator()(io_uring* open) const noexcept { io_uring_queue_exit(open); }
    };

    static void check(int result)
    {
        if (result < 0) {
            throw system_error{{-result, std::system_category()}};
        }
    }

    descriptor signal_;
    io_uring storage_{};
    std::unique_ptr<io_uring, exit_ring> ring_;
};

} // namespace act::detail

// Files by blocking calls, on a pool's threads.

#include "services/file_backend.hpp"

#include <act/services/detail/job_queue.hpp>

#include <cerrno>
#include <optional>

#include <fcntl.h>
#include <unistd.h>

namespace act::detail {
namespace {

ssize_t call_and_block(const file_request& request) noexcept
{
    const auto offset = static_cast<off_t>(request.offset);
    switch (request.verb) {
    case file_verb::open:
        return ::open(request.path.c_str(), request.flags, request.mode);
    case file_verb::read:
        return ::pread(request.target->number(), request.buffer.data(), request.next_size(),
                       offset);
    case file_verb::write:
        return ::pwrite(request.target->number(), request.buffer.data(), request.next_size(),
                        offset);
    case file_verb::sync:
        return ::fsync(request.target->number());
    case file_verb::close:
        break;
    }
    return ::close(request.target->release());
}

struct file_job {
    file_request request;
    int result = 0;

    void run(const std::stop_token& stop) noexcept
    {
        do {
            const ssize_t returned = call_and_block(request);
            result = returned < 0 ? -errno : static_cast<int>(returned);
            if (!request.needs_another_call(result)) {
                return;
            }
        } while (!stop.stop_requested());
        result = -ECANCELED;
    }

    void answer(any_ticket&& work) const noexcept { request.finish(std::move(work), result); }
};

class pool_backend final : public file_backend {
public:
    pool_backend(const initiator& loop, const file_options& chosen)
        : jobs_{std::in_place, loop, chosen.threads, chosen.max_queued}
    {
    }

    void start(any_ticket work, file_request&& request) override
    {
        jobs_->push<file_job>(std::move(work), file_job{std::move(request)});
    }

    void stop() noexcept override { jobs_.reset(); }

private:
    std::optional<job_queue> jobs_;
};

} // namespace

std::shared_ptr<file_backend> make_pool_backend(const initiator& loop, const file_options& chosen)
{
    return std::make_shared<pool_backend>(loop, chosen);
}

} // namespace act::detail

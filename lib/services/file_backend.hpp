#pragma once

#include "services/file_request.hpp"

#include <act/services/file_service.hpp>

#include <memory>

namespace act::detail {

/// Makes the system calls of file requests.
class file_backend {
public:
    virtual ~file_backend() = default;

    /// Holds `work` until it has answered it.
    virtual void start(any_ticket work, file_request&& request) = 0;

    /// Ends every request, and returns when no buffer is in use. Nothing is started afterwards.
    virtual void stop() noexcept = 0;
};

/// Throws an `act::system_error` that says why, if io_uring is not available.
[[nodiscard]] std::shared_ptr<file_backend> make_ring_backend(const initiator& loop,
                                                              const file_options& chosen);

[[nodiscard]] std::shared_ptr<file_backend> make_pool_backend(const initiator& loop,
                                                              const file_options& chosen);

} // namespace act::detail

#pragma once

#include <act/asio.hpp>
#include <act/proactor/completion_tokens.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(io_context.hpp)

namespace act {

/// Issues tokens, and dispatches their completions inside the user's own `io.run()`.
///
/// It belongs to one thread or one strand, and its io_context must outlive it. Pending operations
/// keep `io.run()` from returning; an idle proactor does not.
class proactor : public initiator {
public:
    explicit proactor(asio::io_context& io, const limits& bounds = {});
    explicit proactor(const asio::any_io_executor& executor, const limits& bounds = {});
    proactor(const proactor&) = delete;
    proactor& operator=(const proactor&) = delete;

    /// Destroys the pending handlers uncalled; one whose service holds the caller's memory, once
    /// that service lets go. To deliver their events, call `shutdown()` and run the io_context.
    ~proactor();
};

} // namespace act

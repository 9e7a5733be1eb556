#pragma once

#include <act/channel/endpoint.hpp>
#include <act/channel/multiplexer.hpp>
#include <act/channel/transport.hpp>
#include <act/proactor/initiator.hpp>

#include <memory>

namespace act::detail {

/// Keeps a multiplexer's connection alive while it is idle. Pending I/O keeps it alive too, so this
/// can be released right after `multiplexer::close`.
using link = std::shared_ptr<multiplexer::io_driver>;

/// Connects `mux` to `remote`, and again after each loss, as its options say.
[[nodiscard]] link dial(const initiator& loop, std::shared_ptr<multiplexer> mux, endpoint remote);

/// Runs `mux` on one connection, and closes it with that. Calls `on_released`, if given, when
/// the transport has been closed. Nothing is called before this returns.
[[nodiscard]] link attach(const initiator& loop, std::shared_ptr<multiplexer> mux,
                          std::unique_ptr<transport> connected,
                          unique_function<void()> on_released = {});

} // namespace act::detail

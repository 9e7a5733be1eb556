#pragma once

#include <act/channel/endpoint.hpp>
#include <act/channel/multiplexer.hpp>
#include <act/channel/transport.hpp>
#include <act/proactor/initiator.hpp>

#include <memory>

namespace act::detail {

/// Keeps a multiplexer's connection while it is idle. What is pending keeps it otherwise, so after
/// `multiplexer::close` this can be let go at once.
using link = std::shared_ptr<multiplexer::carrier>;

/// Carries `line` to `remote`, and again after each loss, as its options say.
[[nodiscard]] link dial(const initiator& loop, std::shared_ptr<multiplexer> line, endpoint remote);

/// Carries `line` over one connection, and closes it with that. Calls `on_released`, if given, when
/// the transport has been closed. Nothing is called before this returns.
[[nodiscard]] link attach(const initiator& loop, std::shared_ptr<multiplexer> line,
                          std::unique_ptr<transport> connected,
                          unique_function<void()> on_released = {});

} // namespace act::detail

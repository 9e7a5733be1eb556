// The other processes of a soak. Each is this program, started again in a role.
#pragma once

#include <act/channel/endpoint.hpp>
#include <act/rpc/options.hpp>

#include <cstddef>
#include <cstdint>

namespace act::soak {

struct load {
    std::size_t connections = 0;
    std::size_t calls = 0;
};

/// The one right answer to a call.
constexpr std::uint64_t answer_to(std::uint64_t number) noexcept
{
    return ~number * 0x9e3779b97f4a7c15U;
}

/// Only the soak's own faults may end a call, however busy the machine is.
[[nodiscard]] rpc::options patient_options();

/// Prints a line once it listens, and serves until it is killed:
/// - `answer(number)` at once, and `hold(number)` at the next `release()`;
/// - `status()`: its pending operations and its connections.
void serve(const endpoint& local);

/// Leaves calls pending at a server until it is killed.
void visit(const endpoint& server, const load& size);

} // namespace act::soak

#pragma once

// The loans of all bridges. The table is never destroyed, so a C library may call back at any time,
// even while the process exits. A bridge's address is only compared. Any thread.

#include <act/core/any_ticket.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <typeinfo>

namespace act::detail::loan_table {

struct entry {
    const void* bridge;
    const std::type_info* type;
    any_ticket ticket;
    std::shared_ptr<void> state;
};

/// Gives the pointer that stands for `lent`.
[[nodiscard]] void* add(entry&& lent);

/// Nothing, and a refusal for `bridge`, unless that lent `cookie`. A null bridge is any of `type`.
[[nodiscard]] std::optional<entry> take(void* cookie, const void* bridge,
                                        const std::type_info& type);

[[nodiscard]] std::uint64_t refusals(const void* bridge);

/// For a new bridge: the loans and refusals of an earlier one at its address are not its own.
void forget_bridge(const void* bridge);

} // namespace act::detail::loan_table

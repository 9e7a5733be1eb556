#pragma once

#include <act/proactor/attempt_policies.hpp>

#include <chrono>
#include <cstddef>
#include <limits>
#include <system_error>

namespace act::reduce {

struct local_options {
    /// A partition is cut into this many equal slices, each with an accumulator of its own, and
    /// threads take them as they come free. The result depends on this number, never on timing.
    ///
    /// Zero means 256 if the accumulator is plain data of up to 256 bytes. Any other may be costly
    /// to make and merge, so there is then one for each thread.
    std::size_t slices = 0;
};

/// False if the handler threw, or if its parameter or result does not fit: a replica would give the
/// same answer.
[[nodiscard]] bool is_worker_fault(std::error_code error);

/// This many attempts with no pause between, for as long as the fault is the worker's.
[[nodiscard]] retry_policy fail_over(std::size_t attempts, timeout attempt_timeout = {}) noexcept;

/// True if no worker could be reached or had room, which may soon change.
[[nodiscard]] bool is_worker_absent(std::error_code error);

/// For replicas behind a broker, which gives no notice when one dies. If an attempt gets no answer,
/// another starts beside it. The first is not cancelled, so a worker that is merely slow still
/// answers.
struct backup_policy {
    /// As `rounds.attempts`. A run that has no deadline gets 45, which take about 30 seconds.
    static constexpr std::size_t until_deadline = std::numeric_limits<std::size_t>::max();

    /// How long to wait for an attempt before the next one starts. The default is 2 seconds,
    /// clamped to between 1/32 and 1/4 of the run's timeout.
    timeout delay = {};
    /// The most attempts in flight at once.
    std::size_t attempts = 32;
    /// When the broker is lost, or finds no worker and no attempt is open, a new round starts after
    /// a pause.
    retry_policy rounds = {.attempts = until_deadline,
                           .max_backoff = std::chrono::seconds{1},
                           .retry_if = is_worker_absent};
};

} // namespace act::reduce

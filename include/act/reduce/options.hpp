#pragma once

#include <act/proactor/attempt_policies.hpp>

#include <cstddef>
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

/// For replicas behind a broker, which gives no notice when one dies. A silent attempt is joined
/// by another, and is not given up, so a worker that is merely slow still answers.
struct backup_policy {
    /// How long the latest attempt has to itself. Unless set it is 2 seconds, but from a 32nd to a
    /// quarter of the run's time.
    timeout delay = {};
    /// Attempts at one time.
    std::size_t attempts = 32;
    /// When the broker is lost or finds no worker, all begins again after a pause.
    retry_policy rounds = {.attempts = 7, .retry_if = is_worker_fault};
};

namespace detail {

/// One round, for a run that has `time_left`.
[[nodiscard]] hedge_policy round_of(const backup_policy& policy, timeout time_left);

} // namespace detail
} // namespace act::reduce

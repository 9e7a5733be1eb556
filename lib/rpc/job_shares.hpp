#pragma once

#include <act/rpc/detail/protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace act::rpc::detail {

/// Counts the jobs and bytes that a provider holds for each consumer, and decides whose job is
/// admitted and whose starts next. It knows a job by its number, which grows with each arrival.
class job_shares {
public:
    /// A consumer is either a connection or an address.
    using identity = std::pair<const protocol*, std::string>;

    struct consumer {
        consumer(identity who, std::shared_ptr<act::detail::memory_budget> budget)
            : name{std::move(who)}, bytes{std::move(budget)}
        {
        }

        [[nodiscard]] bool has_room_for_results() const noexcept;

        identity name;
        act::detail::memory_charge bytes;
        std::set<std::uint64_t> jobs;
        /// None of its jobs from this number on has started.
        std::uint64_t first_waiting = 0;
        /// Jobs whose work has ended, and which await their acknowledgement.
        std::size_t outcomes = 0;
        /// What its latest result added. The next job starts only with ample room for as much.
        std::size_t last_growth = 0;
        bool is_in_line = false;
    };

    /// What one job holds.
    struct place {
        /// Null once it is removed.
        std::shared_ptr<consumer> owner;
        std::uint64_t number = 0;
        std::size_t bytes = 0;
        bool has_outcome = false;
    };

    explicit job_shares(std::size_t max_jobs) noexcept : max_jobs_{max_jobs} {}

    /// A new consumer is remembered only from its first `add`.
    [[nodiscard]] std::shared_ptr<consumer> find(identity who, const protocol& source) const;

    /// Why `asking` may not have another job of that size. Empty if it may.
    [[nodiscard]] std::string_view refusal(const consumer& asking, std::size_t bytes) const;
    /// Whether it holds so little that jobs which nobody awaits should make way for it.
    [[nodiscard]] bool holds_little(const consumer& asking) const;
    /// The newest job that `fits`. Only each consumer's newest is asked.
    [[nodiscard]] std::optional<std::uint64_t>
    find_newest(const std::function<bool(std::uint64_t)>& fits) const;

    [[nodiscard]] place add(std::shared_ptr<consumer> owner, std::uint64_t number,
                            std::size_t bytes);
    /// Counts the job's outcome in place of its arguments. False if there is no room for it.
    [[nodiscard]] static bool keep_outcome(place& held, std::size_t bytes) noexcept;
    void remove(place& held);

    /// Consumers take turns. One whose results have used up its share waits until it takes some.
    [[nodiscard]] std::optional<std::uint64_t> next_to_start();

private:
    void put_in_line(const std::shared_ptr<consumer>& waiting);

    std::size_t max_jobs_;
    std::size_t jobs_ = 0;
    std::map<identity, std::shared_ptr<consumer>> consumers_;
    std::deque<std::shared_ptr<consumer>> line_;
};

} // namespace act::rpc::detail

#pragma once

#include <act/core/detail/observation.hpp>
#include <act/inspect/metrics.hpp>

#include <string>
#include <unordered_map>

namespace act::detail {

/// Metrics for a bounded number of labels. The rest are counted under "(other)", by literal.
class label_table {
public:
    explicit label_table(std::size_t max_labels) noexcept
        : own_room_{max_labels}, foreign_room_{max_labels}
    {
    }

    void add(const observation& seen, errc outcome, clock::duration latency);

    [[nodiscard]] std::map<std::string, label_metrics> read() const
    {
        return {rows_.begin(), rows_.end()};
    }

private:
    [[nodiscard]] bool take_room(const observation& seen, errc outcome) noexcept;

    std::unordered_map<std::string, label_metrics> rows_;
    std::size_t own_room_;
    std::size_t foreign_room_;
    /// Kept so that a lookup does not allocate.
    std::string key_;
};

} // namespace act::detail

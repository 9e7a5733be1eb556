#pragma once

#include <act/core/error.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

namespace act::reduce::detail {

/// The names of a handler and its partitions, and the errors that speak of them.
class partition_names {
public:
    explicit partition_names(std::string handler);

    /// Returns the partition's method. Throws `std::invalid_argument` for a bad or repeated name.
    std::string add(const std::string& partition);

    /// Names each partition whose outcome is an error. Its kind is that of `stop_reason`, if there
    /// is one, or else of the first of those errors.
    [[nodiscard]] act::error missing(std::span<const act::error> outcomes,
                                     act::error stop_reason) const;
    [[nodiscard]] act::error merge_failure(std::size_t partition, act::error cause) const;
    [[nodiscard]] act::error no_partitions() const;

private:
    std::string handler_;
    std::vector<std::string> in_order_;
    std::unordered_set<std::string> taken_;
};

} // namespace act::reduce::detail

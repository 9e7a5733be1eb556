#include <act/core/error.hpp>
#include <act/reduce/detail/partition_names.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <stdexcept>
#include <utility>

namespace act::reduce::detail {

partition_names::partition_names(std::string handler) : handler_{std::move(handler)}
{
    if (handler_.empty()) {
        throw std::invalid_argument{"a reduce handler needs a name"};
    }
}

std::string partition_names::add(const std::string& partition)
{
    // With a dot in it, two pairs of handler and partition could make one method.
    if (partition.empty() || partition.find('.') != std::string::npos) {
        throw std::invalid_argument{
            fmt::format("a partition needs a name with no dot in it, not '{}'", partition)};
    }
    if (!taken_.insert(partition).second) {
        throw std::invalid_argument{
            fmt::format("{} already has a partition '{}'", handler_, partition)};
    }
    in_order_.push_back(partition);
    return fmt::format("{}.{}", handler_, partition);
}

act::error partition_names::missing(std::span<const act::error> outcomes,
                                    act::error stop_reason) const
{
    act::error leading = stop_reason;
    std::exception_ptr thrown; // It marks the text as one that a remote caller must not see.
    std::vector<std::string_view> names;
    std::map<std::string, std::vector<std::string_view>> names_by_cause;
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
        if (const act::error& error = outcomes[index]) {
            leading = leading ? leading : error;
            thrown = thrown ? thrown : error.cause();
            names.emplace_back(in_order_[index]);
            names_by_cause[error.message()].push_back(names.back());
        }
    }
    // Every name comes before any cause, since a long text is cut at its end.
    std::vector<std::string> causes;
    causes.reserve(names_by_cause.size());
    for (const auto& [cause, affected] : names_by_cause) {
        causes.push_back(affected.size() == names.size()
                             ? cause
                             : fmt::format("{}: {}", fmt::join(affected, ", "), cause));
    }
    return {kind_of(leading),
            fmt::format("{} is missing {} of {} partitions: {} ({})", handler_, names.size(),
                        outcomes.size(), fmt::join(names, ", "), fmt::join(causes, "; ")),
            thrown};
}

act::error partition_names::merge_failure(std::size_t partition, act::error cause) const
{
    return {kind_of(cause),
            fmt::format("{} cannot merge partition {} ({})", handler_, in_order_[partition],
                        cause.message()),
            cause.cause()};
}

act::error partition_names::no_partitions() const
{
    return explain(errc::bad_arguments, fmt::format("{} has no partitions", handler_));
}

} // namespace act::reduce::detail

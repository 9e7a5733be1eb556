#include <act/core/detail/pointer_index.hpp>

namespace act::detail {

pointer_record* pointer_index::find(token token)
{
    while (!unindexed_.empty()) {
        pointer_record& next = unindexed_.front();
        indexed_.emplace(next.token, &next);
        next.indexed = true;
        unindexed_.pop_front();
    }
    const auto found = indexed_.find(token);
    return found != indexed_.end() ? found->second : nullptr;
}

pointer_record* pointer_index::any() noexcept
{
    if (!unindexed_.empty()) {
        return &unindexed_.front();
    }
    return indexed_.empty() ? nullptr : indexed_.begin()->second;
}

} // namespace act::detail

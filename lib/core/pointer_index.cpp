#include <act/core/detail/pointer_index.hpp>

namespace act::detail {

pointer_record* pointer_index::find(token token)
{
    while (!unindexed_.empty()) {
        pointer_record& next = unindexed_.front();
        by_token_.emplace(next.token, &next);
        next.indexed = true;
        indexed_.push_back(next);
    }
    const auto found = by_token_.find(token);
    return found != by_token_.end() ? found->second : nullptr;
}

pointer_record* pointer_index::any() noexcept
{
    if (!unindexed_.empty()) {
        return &unindexed_.front();
    }
    return indexed_.empty() ? nullptr : &indexed_.front();
}

void pointer_index::release_spare_memory()
{
    if (by_token_.bucket_count() > 1024 + (8 * by_token_.size())) {
        by_token_.rehash(0);
    }
}

void pointer_index::unindex(pointer_record& removed) noexcept
{
    removed.indexed = false;
    by_token_.erase(removed.token);
}

} // namespace act::detail

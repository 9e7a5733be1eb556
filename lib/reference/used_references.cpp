#include "reference/used_references.hpp"

#include <act/core/error.hpp>

namespace act::detail {

act::error used_references::check(const identity& candidate, wall_time now)
{
    // Each call adds at most one, so forgetting up to eight keeps up without a long pause.
    for (int count = 0; count < 8 && !used_.empty() && used_.begin()->expiry <= now; ++count) {
        forgotten_until_ = used_.begin()->expiry;
        used_.erase(used_.begin());
    }
    if (candidate.expiry <= forgotten_until_) {
        return errc::expired;
    }
    if (used_.contains(candidate)) {
        return errc::replayed;
    }
    return used_.size() < capacity_ ? act::error{} : errc::overloaded;
}

} // namespace act::detail

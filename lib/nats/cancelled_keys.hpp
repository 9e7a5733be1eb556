#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace act::nats::detail {

/// Cancels that have overtaken their requests, or are for another replica's.
///
/// A request came before its cancel, so it is in the batch in hand or in the next. A key is kept
/// until both have been used up.
class cancelled_keys {
public:
    void add(std::string_view key)
    {
        constexpr std::size_t most_bytes = std::size_t{16} << 20;
        if (!key.empty() && newer_bytes_ < most_bytes && newer_.emplace(key).second) {
            newer_bytes_ += sizeof(std::string) + key.size();
        }
    }

    [[nodiscard]] bool contains(std::string_view key) const
    {
        return newer_.contains(key) || older_.contains(key);
    }

    void on_batch_used_up() noexcept
    {
        older_ = std::exchange(newer_, {});
        newer_bytes_ = 0;
    }

private:
    std::set<std::string, std::less<>> newer_;
    std::set<std::string, std::less<>> older_;
    std::size_t newer_bytes_ = 0;
};

} // namespace act::nats::detail

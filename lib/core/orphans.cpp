#include <act/core/detail/orphans.hpp>

#include <algorithm>

namespace act::detail {

void orphans::add(const pointer_record& dying, record& placeholder)
{
    all_.push_back({ticket_address(dying), &placeholder});
    has_any_.store(true, std::memory_order_relaxed);
}

void orphans::remove(const record& placeholder) noexcept
{
    std::erase_if(all_, [&](const orphan& each) { return each.placeholder == &placeholder; });
    has_any_.store(!all_.empty(), std::memory_order_relaxed);
}

record* orphans::placeholder_for(std::uintptr_t address) const noexcept
{
    const auto found = std::ranges::find(all_, address, &orphan::address);
    return found != all_.end() ? found->placeholder : nullptr;
}

void orphans::distinguish(pointer_record& starting) const noexcept
{
    for (std::uint8_t next = 0; next < 4; ++next) {
        starting.incarnation = next & 3U;
        if (placeholder_for(ticket_address(starting)) == nullptr) {
            return;
        }
    }
    fatal("four act::operations died at one address, and their service still has every ticket; "
          "use loop.by_index");
}

} // namespace act::detail

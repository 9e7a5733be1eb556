// How an exception can unwind past an `act::operation` that is in flight.

#include <act/core/detail/dispatcher.hpp>

#include <algorithm>

namespace act::detail {

void orphans::add(const pointer_record& dying, record& stand_in)
{
    all_.push_back({ticket_address(dying), &stand_in});
    has_any_.store(true, std::memory_order_relaxed);
}

void orphans::remove(const record& stand_in) noexcept
{
    std::erase_if(all_, [&](const orphan& each) { return each.stand_in == &stand_in; });
    has_any_.store(!all_.empty(), std::memory_order_relaxed);
}

record* orphans::stand_in_for(std::uintptr_t address) const noexcept
{
    const auto found = std::ranges::find(all_, address, &orphan::address);
    return found != all_.end() ? found->stand_in : nullptr;
}

void orphans::distinguish(pointer_record& starting) const noexcept
{
    for (std::uint8_t next = 0; next < 4; ++next) {
        starting.incarnation = next & 3U;
        if (stand_in_for(ticket_address(starting)) == nullptr) {
            return;
        }
    }
    fatal("four act::operations died at one address, and their service still has every ticket; "
          "use loop.by_index");
}

void dispatcher::abandon(pointer_record& dying, record& stand_in) noexcept
{
    dying.flags.muted = true;
    cancel(dying);

    stand_in.typed().drop_handler(pool_, stand_in);
    stand_in.answer = answer::none;
    stand_in.stop.store(errc::cancelled, std::memory_order_relaxed);
    stand_in.phase = phase::delivered;
    stand_in.holder = holder::ticket;
    stand_in.flags = {.muted = true};
    {
        const inbox::lock held = inbox_.acquire();
        orphans_.add(dying, stand_in);
    }
    collect();
    if (std::exchange(dying.holder, holder::nobody) == holder::nobody) { // It was back in time.
        release_delivered(stand_in);
    }
    static_cast<void>(discard_if_muted(dying));
}

} // namespace act::detail

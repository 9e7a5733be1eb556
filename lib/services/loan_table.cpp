#include <act/services/detail/loan_table.hpp>

#include <act/core/driver.hpp>

#include <memory_resource>
#include <mutex>
#include <unordered_map>

#include <pthread.h>

namespace act::detail::loan_table {
namespace {

struct table {
    std::mutex mutex;
    /// Cookies are the multiples of this random odd number. So none is null or repeats, and one
    /// that is made up, or has a bit changed, names nothing.
    std::uintptr_t step = 0;
    std::uintptr_t last_cookie = 0;
    std::pmr::unsynchronized_pool_resource memory;
    std::pmr::unordered_map<void*, entry> loans{&memory};
    std::unordered_map<const void*, std::uint64_t> refusals;
};

table& the_table()
{
    static table* const made = [] {
        auto* const fresh = new table;
        fill_from_system(std::as_writable_bytes(std::span{&fresh->step, 1}));
        fresh->step |= 1U;
        // A fork must not find the lock held by a thread that the child will lack.
        const auto unlock = [] { the_table().mutex.unlock(); };
        pthread_atfork([] { the_table().mutex.lock(); }, unlock, unlock);
        return fresh;
    }();
    return *made;
}

} // namespace

void* add(entry&& lent)
{
    table& all = the_table();
    const std::scoped_lock held{all.mutex};
    all.last_cookie += all.step;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed.
    auto* const cookie = reinterpret_cast<void*>(all.last_cookie);
    all.loans.try_emplace(cookie, std::move(lent));
    return cookie;
}

std::optional<entry> take(void* cookie, const void* bridge, const std::type_info& type)
{
    table& all = the_table();
    const std::scoped_lock held{all.mutex};
    const auto found = all.loans.find(cookie);
    if (found == all.loans.end() || *found->second.type != type ||
        (bridge != nullptr && found->second.bridge != bridge)) {
        ++all.refusals[bridge];
        return std::nullopt;
    }
    return std::move(all.loans.extract(found).mapped());
}

std::uint64_t refusals(const void* bridge)
{
    table& all = the_table();
    const std::scoped_lock held{all.mutex};
    const auto found = all.refusals.find(bridge);
    return found != all.refusals.end() ? found->second : 0;
}

void forget_bridge(const void* bridge)
{
    table& all = the_table();
    const std::scoped_lock held{all.mutex};
    all.refusals.erase(bridge);
    for (auto& [cookie, lent] : all.loans) {
        if (lent.bridge == bridge) {
            lent.bridge = nullptr;
        }
    }
}

} // namespace act::detail::loan_table

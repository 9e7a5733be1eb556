#include <act/core/detail/process_epoch.hpp>

#include <fmt/format.h>

#include <pthread.h>

namespace act::detail {

constinit std::atomic<std::uint32_t> process_epoch::forks_ = 0;

process_epoch::process_epoch()
{
    [[maybe_unused]] static const bool counting = [] {
        if (const int refusal = pthread_atfork(nullptr, nullptr, [] { ++forks_; })) {
            throw system_error{{refusal, std::system_category()}, "pthread_atfork"};
        }
        return true;
    }();
    made_in_ = forks_.load(std::memory_order_relaxed);
}

act::error inherited_error(std::string_view what)
{
    return explain(
        errc::unsupported,
        fmt::format("act: this {} was made before a fork: make a new one in the child", what));
}

void never_destroy(std::shared_ptr<const void> inherited) noexcept
{
    // A list that stays reachable, so that a leak checker has nothing to report. It has no lock,
    // which a further fork could leave held.
    struct node {
        std::shared_ptr<const void> kept;
        node* next = nullptr;
    };
    static constinit std::atomic<node*> first = nullptr;
    auto* const added = new (std::nothrow) node{std::move(inherited)};
    if (added == nullptr) {
        fatal("out of memory after a fork");
    }
    added->next = first.exchange(added);
}

} // namespace act::detail

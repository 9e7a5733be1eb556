#pragma once

#include <act/core/error.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

namespace act::detail {

/// Tells the process that made an object from a child that inherited it through `fork`. A child has
/// none of the parent's other threads, and shares its descriptors and its random choices.
class process_epoch {
public:
    process_epoch();

    /// Any thread.
    [[nodiscard]] bool is_inherited() const noexcept
    {
        return made_in_ != forks_.load(std::memory_order_relaxed);
    }

private:
    static std::atomic<std::uint32_t> forks_;

    std::uint32_t made_in_;
};

/// The `errc::unsupported` that an inherited `what`, such as "thread_pool", gives for all work.
[[nodiscard]] act::error inherited_error(std::string_view what);

/// Keeps inherited state until the process ends, where its destructor would wait for a thread that
/// is not there, or disturb the parent.
void never_destroy(std::shared_ptr<const void> inherited) noexcept;

} // namespace act::detail

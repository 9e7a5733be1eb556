#pragma once

#include <act/core/detail/scheduler.hpp>
#include <act/core/token.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace act::detail {

/// Which of the `limits` may refuse a start.
enum class admission : std::uint8_t {
    new_work,      ///< `max_pending`.
    admitted_work, ///< Only the end of the `headroom` above that.
    drain,         ///< None.
};

class exemption;

[[gnu::visibility("default")]] inline constinit thread_local const exemption* current_exemption =
    nullptr;

/// While it lives, what this thread starts on `loop` is not new work. It never touches the loop,
/// which may be null, or be destroyed meanwhile. It must not live across a suspension.
class exemption {
public:
    /// A coroutine's step gives the operation that it works for as `adopter`.
    exemption(const scheduler* loop, admission level, token adopter = {}) noexcept
        : loop_{loop},
          level_{level},
          adopter_{adopter},
          outer_{std::exchange(current_exemption, this)}
    {
    }

    exemption(const exemption&) = delete;
    exemption& operator=(const exemption&) = delete;
    ~exemption() { current_exemption = outer_; }

    /// What a start on `loop` counts as now. The handlers of a turn that began inside an exemption
    /// have nothing to do with it.
    [[nodiscard]] static admission on(const scheduler& loop) noexcept
    {
        return applies_to(loop) ? current_exemption->level_ : admission::new_work;
    }

    /// The operation that the step which is running on `loop` works for, or the null token.
    [[nodiscard]] static token adopter_on(const scheduler& loop) noexcept
    {
        return applies_to(loop) ? current_exemption->adopter_ : token{};
    }

    /// Whether a drain is being started, on any loop.
    [[nodiscard]] static bool is_for_drain() noexcept
    {
        return current_exemption != nullptr && current_exemption->level_ == admission::drain &&
               current_exemption->turn_ == current_scheduler;
    }

private:
    [[nodiscard]] static bool applies_to(const scheduler& loop) noexcept
    {
        const exemption* const inner = current_exemption;
        return inner != nullptr && inner->loop_ == &loop && inner->turn_ == current_scheduler;
    }

    const scheduler* loop_;
    const scheduler* turn_ = current_scheduler;
    admission level_;
    token adopter_;
    const exemption* outer_;
};

struct no_exemption {
    no_exemption(const scheduler* /*loop*/, admission /*level*/) noexcept {}
};

template <bool Applies>
using exemption_if = std::conditional_t<Applies, exemption, no_exemption>;

/// Marks a service that is given to `initiator::async` as a drain, which no limit refuses.
template <class Service>
struct drain_service : Service {};

template <class Service>
[[nodiscard]] drain_service<Service> as_drain(Service service)
{
    return {std::move(service)};
}

template <class Service>
inline constexpr bool is_drain = false;

template <class Service>
inline constexpr bool is_drain<drain_service<Service>> = true;

} // namespace act::detail

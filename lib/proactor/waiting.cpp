#include "proactor/waiting.hpp"

namespace act::detail {

act::error check_may_block(const initiator& loop) noexcept
{
    // Being outside a strand is not enough, since this may be the only thread that runs it.
    if (loop.state()->turn_is_on_this_thread() || loop.driver()->thread().runs_context()) {
        return std::make_error_code(std::errc::resource_deadlock_would_occur);
    }
    return {};
}

} // namespace act::detail

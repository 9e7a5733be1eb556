#include <act/core/parent_scope.hpp>

#include <pthread.h>

namespace act {
namespace {

struct address_range {
    std::uintptr_t start = 0;
    std::size_t size = 0;
};

address_range stack_of_this_thread() noexcept
{
    void* start = nullptr;
    std::size_t size = 0;
    pthread_attr_t attributes;
    if (::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
        ::pthread_attr_getstack(&attributes, &start, &size);
        ::pthread_attr_destroy(&attributes);
    }
    return {reinterpret_cast<std::uintptr_t>(start), size};
}

bool is_on_stack(const void* object) noexcept
{
    thread_local const address_range stack = stack_of_this_thread();
    return reinterpret_cast<std::uintptr_t>(object) - stack.start < stack.size;
}

} // namespace

parent_scope::parent_scope(const issuer& loop, token parent)
{
    detail::dispatcher& state = *loop.state();
    state.check_thread();
    entry_.parent = parent;
    entry_.may_be_suspended = !is_on_stack(this);
    // Inside a turn, the turn itself ends such a scope when the handler returns.
    if (entry_.may_be_suspended && !state.in_turn() && !state.is_closed()) {
        entry_.handler_is_running = state.driver_if_open()->watch_handler();
    }
    state.push_scope(entry_);
}

} // namespace act

#pragma once

#include <act/core/detail/list.hpp>
#include <act/core/timeout.hpp>

#include <cstdint>

namespace act::detail {

class dispatcher;
struct task;
struct queue_tag;

enum class task_kind : std::uint8_t { record, item_queue, alarm };

struct task_ops {
    void (*run)(dispatcher&, task&);
    task_kind kind;
};

/// Anything that waits on the wheel, crosses threads through the inbox, or runs in a turn.
struct task : list_node<queue_tag> {
    const task_ops* ops = nullptr;
    /// Since the clock's epoch, while on the wheel.
    clock::duration deadline{};
    /// Links the inbox, and the free slots.
    task* next_in_stack = nullptr;
};

using task_list = list<task, queue_tag>;

} // namespace act::detail

// The one file that reads Asio's private members. It is compiled with -fno-access-control, so a
// release of Asio that renames one fails here, at compile time.

#include "proactor/asio_internals.hpp"

#include <act/core/detail/dispatcher.hpp>

#include <asio/cancellation_state.hpp>
#include <asio/detail/null_mutex.hpp>
#include <asio/experimental/concurrent_channel.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/system_timer.hpp>

#include <fcntl.h>

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace act::detail {
namespace {

namespace inside = asio::detail;

using any_handler = inside::cancellation_handler_base;
using reactor = inside::epoll_reactor;

static_assert(std::is_same_v<inside::reactor, reactor>, "act: Asio must use epoll for its sockets");

// Cancellation
//
// A slot holds a chain of handlers: one for each composed operation or coroutine, and last one that
// points into an I/O object. That pointer is not followed. The object's service is asked where the
// operation is now, and finds it by its key, which is the address of the last handler.

template <class Handler>
Handler* handler_as(any_handler* held) noexcept
{
    using holder = inside::cancellation_handler<Handler>;
    return typeid(*held) == typeid(holder) ? &static_cast<holder*>(held)->handler() : nullptr;
}

/// For a handler that is a template on the user's types. Each of them starts with a `Layout`.
template <class Layout>
Layout* handler_named(any_handler* held, std::string_view mangled) noexcept
{
    static_assert(sizeof(any_handler) == sizeof(void*) && alignof(Layout) == alignof(void*));
    constexpr std::string_view holder = "N4asio6detail20cancellation_handlerI";
    const std::string_view name = typeid(*held).name();
    const bool matches =
        name.starts_with(holder) && name.substr(holder.size()).starts_with(mangled);
    return matches ? reinterpret_cast<Layout*>(reinterpret_cast<std::byte*>(held) + sizeof(void*))
                   : nullptr;
}

template <class Operation>
bool has_key(inside::op_queue<Operation>& queue, const void* key) noexcept
{
    for (Operation* op = queue.front(); op != nullptr; op = inside::op_queue_access::next(op)) {
        if (op->cancellation_key_ == key) {
            return true;
        }
    }
    return false;
}

/// Finds a reactor's state for a descriptor. The reactor reuses such states and never frees one.
class descriptor_index final : public asio::execution_context::service {
public:
    using key_type = descriptor_index;
    static inline asio::execution_context::id id;

    explicit descriptor_index(asio::execution_context& context) : service{context} {}

    /// Null if `descriptor` has been closed. The state may be of a later socket with that number.
    reactor::descriptor_state* find(reactor& in, int descriptor)
    {
        const reactor::mutex::scoped_lock held{in.registered_descriptors_mutex_};
        const auto place = static_cast<std::size_t>(descriptor);
        if (place < known_.size() && known_[place] != nullptr &&
            descriptor_of(*known_[place]) == descriptor) {
            return known_[place];
        }
        if (::fcntl(descriptor, F_GETFD) < 0) {
            return nullptr;
        }
        // The newest come first, so each is passed about once.
        for (auto* each = in.registered_descriptors_.first(); each != nullptr; each = each->next_) {
            const int number = descriptor_of(*each);
            if (number >= 0) {
                known_.resize(std::max(known_.size(), static_cast<std::size_t>(number) + 1));
                known_[static_cast<std::size_t>(number)] = each;
            }
            if (number == descriptor) {
                return each;
            }
        }
        return nullptr;
    }

private:
    static int descriptor_of(reactor::descriptor_state& state)
    {
        const reactor::mutex::scoped_lock held{state.mutex_};
        return state.descriptor_;
    }

    void shutdown() override {}

    std::vector<reactor::descriptor_state*> known_;
};

template <class Service>
bool cancel_on_descriptor(any_handler* last)
{
    auto* const handler = handler_as<typename Service::reactor_op_cancellation>(last);
    if (handler != nullptr && handler->descriptor_ >= 0) {
        reactor& in = *handler->reactor_;
        reactor::descriptor_state* state =
            asio::use_service<descriptor_index>(in.context()).find(in, handler->descriptor_);
        in.cancel_ops_by_key(handler->descriptor_, state, handler->op_type_, handler);
    }
    return handler != nullptr;
}

template <class Timer>
bool cancel_on_timer(any_handler* last)
{
    using service = std::remove_reference_t<decltype(std::declval<Timer&>().impl_.get_service())>;
    auto* const handler = handler_as<typename service::op_cancellation>(last);
    if (handler == nullptr) {
        return false;
    }
    reactor& in = handler->service_->scheduler_;
    auto& timers = handler->service_->timer_queue_;
    reactor::mutex::scoped_lock held{in.mutex_};
    const auto has_the_wait = [&](const auto& entry) {
        return has_key(entry.timer_->op_queue_, handler);
    };
    // The first search reads the heap alone. The second is for a timer that has moved.
    auto found = std::ranges::find_if(timers.heap_, [&](const auto& entry) {
        return entry.timer_ == handler->timer_data_ && has_the_wait(entry);
    });
    if (found == timers.heap_.end()) {
        found = std::ranges::find_if(timers.heap_, has_the_wait);
    }
    if (found != timers.heap_.end()) {
        auto* const timer = found->timer_;
        held.unlock();
        in.cancel_timer_by_key(timers, timer, handler);
    }
    return true;
}

bool cancel_on_signal_set(any_handler* last)
{
    auto* const handler = handler_as<inside::signal_set_service::signal_op_cancellation>(last);
    if (handler == nullptr) {
        return false;
    }
    inside::static_mutex::scoped_lock held{inside::get_signal_state()->mutex_};
    for (auto* each : handler->service_->registrations_) {
        for (; each != nullptr; each = each->next_in_table_) {
            if (has_key(*each->queue_, handler)) { // A set cannot move.
                held.unlock();
                (*handler)(asio::cancellation_type::terminal);
                return true;
            }
        }
    }
    return true;
}

template <class Mutex>
bool cancel_on_channel(any_handler* last, std::string_view mangled_service)
{
    using service = asio::experimental::detail::channel_service<Mutex>;
    struct layout {
        service* owner;
        const void* channel;
    };
    const layout* const handler = handler_named<layout>(last, mangled_service);
    if (handler == nullptr) {
        return false;
    }
    inside::mutex::scoped_lock held{handler->owner->mutex_};
    for (auto* each = handler->owner->impl_list_; each != nullptr; each = each->next_) {
        if (each == handler->channel) { // A move leaves its waiters behind.
            held.unlock();
            last->call(asio::cancellation_type::terminal);
            break;
        }
    }
    return true;
}

/// False, with nothing done, if `last` is of no kind that is known here.
bool cancel_on_io_object(any_handler* last)
{
    return cancel_on_descriptor<inside::reactive_socket_service_base>(last) ||
           cancel_on_timer<asio::steady_timer>(last) || cancel_on_timer<asio::system_timer>(last) ||
           cancel_on_descriptor<inside::reactive_descriptor_service>(last) ||
           cancel_on_signal_set(last) ||
           cancel_on_channel<inside::null_mutex>(
               last, "NS_12experimental6detail15channel_serviceINS0_10null_mutexE") ||
           cancel_on_channel<inside::mutex>(
               last, "NS_12experimental6detail15channel_serviceINS0_11posix_mutexE");
}

/// Stands in for the last handler of a chain, so that the links above it filter and note the
/// cancellation as they always do.
class last_link final : public any_handler {
public:
    last_link(any_handler*& place, unknown_object otherwise) noexcept
        : place_{place}, real_{std::exchange(place, this)}, otherwise_{otherwise}
    {
    }

    last_link(const last_link&) = delete;
    last_link& operator=(const last_link&) = delete;
    virtual ~last_link() { put_back(); }

    void call(asio::cancellation_type type) override
    {
        put_back();
        if (!cancel_on_io_object(real_) && otherwise_ == unknown_object::cancel) {
            real_->call(type);
        }
    }

    std::pair<void*, std::size_t> destroy() noexcept override { return real_->destroy(); }

private:
    void put_back() noexcept
    {
        if (!std::exchange(is_back_, true)) {
            place_ = real_;
        }
    }

    any_handler*& place_;
    any_handler* real_;
    unknown_object otherwise_;
    bool is_back_ = false;
};

// Runs and handlers

struct planted_run;
thread_local planted_run* innermost_run = nullptr;

struct planted_run : context_run {
    explicit planted_run(const inside::thread_info_base& in) noexcept : frame{&in}
    {
        thread = this_thread();
    }

    planted_run(const planted_run&) = delete;
    planted_run& operator=(const planted_run&) = delete;
    ~planted_run() { innermost_run = outer; }

    const inside::thread_info_base* frame;
    planted_run* outer = std::exchange(innermost_run, this);
};

/// Waits in the queue that a scheduler keeps for the running handler, and empties as that returns.
struct handler_mark : inside::scheduler_operation {
    handler_mark() noexcept : scheduler_operation{&let_go} {}

    static void let_go(void* /*scheduler*/, scheduler_operation* done,
                       const std::error_code& /*unused*/, std::size_t /*unused*/)
    {
        const auto last = std::move(static_cast<handler_mark*>(done)->self);
    }

    std::shared_ptr<handler_mark> self;
};

inside::scheduler_thread_info* running_scheduler_frame() noexcept
{
    return static_cast<inside::scheduler_thread_info*>(
        inside::thread_context::top_of_thread_call_stack());
}

/// A strand runs several handlers as one of its scheduler's.
const void* next_on_running_strand() noexcept
{
    const auto* const running =
        static_cast<inside::call_stack<inside::strand_executor_service::strand_impl>::context*>(
            inside::call_stack<inside::strand_executor_service::strand_impl>::top_);
    return running != nullptr ? running->key_->ready_queue_.front() : nullptr;
}

} // namespace

void cancel_wherever_it_is(asio::cancellation_slot slot, unknown_object otherwise)
{
    if (!slot.has_handler()) {
        return;
    }
    any_handler** last = slot.handler_;
    while (auto* const state = handler_named<asio::cancellation_state::impl_base>(
               *last, "NS_18cancellation_state4implI")) {
        last = &state->signal_.handler_;
        if (*last == nullptr) {
            (*slot.handler_)->call(asio::cancellation_type::terminal);
            return;
        }
    }
    last_link stand_in{*last, otherwise};
    (*slot.handler_)->call(asio::cancellation_type::terminal);
}

const context_run* current_run()
{
    inside::thread_info_base* const frame = running_scheduler_frame();
    if (frame == nullptr || (innermost_run != nullptr && innermost_run->frame == frame)) {
        return frame != nullptr ? innermost_run : nullptr;
    }
    if (frame->has_pending_exception_ != 0) {
        return nullptr;
    }
    // The only member of the frame that has a destructor to borrow. Unflagged, it is never thrown.
    frame->pending_exception_ = std::make_exception_ptr(std::make_shared<planted_run>(*frame));
    return innermost_run;
}

bool has_idle_thread(asio::execution_context& context)
{
    auto& scheduler = asio::use_service<inside::scheduler>(context);
    const inside::scheduler::mutex::scoped_lock held{scheduler.mutex_};
    const bool waits_in_reactor = !scheduler.task_interrupted_;
    const bool waits_for_handlers = scheduler.wakeup_event_.event_.state_ > 1;
    return waits_in_reactor || waits_for_handlers;
}

unique_function<bool()> watch_current_handler()
{
    inside::scheduler_thread_info* const frame = running_scheduler_frame();
    if (frame == nullptr) {
        return {};
    }
    const auto mark = std::make_shared<handler_mark>();
    unique_function<bool()> is_running = [mark, next = next_on_running_strand()] {
        inside::scheduler_thread_info* const now = running_scheduler_frame();
        inside::scheduler_operation* op = now != nullptr ? now->private_op_queue.front() : nullptr;
        while (op != nullptr && op != mark.get()) {
            op = inside::op_queue_access::next(op);
        }
        return op != nullptr && next_on_running_strand() == next;
    };
    mark->self = mark;
    ++frame->private_outstanding_work;
    frame->private_op_queue.push(mark.get());
    return is_running;
}

} // namespace act::detail

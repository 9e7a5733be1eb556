// The one file that reads Asio's private members. It is compiled with -fno-access-control, so a
// release of Asio that renames one fails here, at compile time.

#include "proactor/asio_internals.hpp"
#include "proactor/type_name.hpp"

#include <act/asio.hpp>
#include <act/proactor/detail/scope_executor.hpp>

#include ACT_ASIO_HEADER(cancellation_state.hpp)
#include ACT_ASIO_HEADER(detail/null_mutex.hpp)
#include ACT_ASIO_HEADER(experimental/concurrent_channel.hpp)
#include ACT_ASIO_HEADER(experimental/parallel_group.hpp)
#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(posix/stream_descriptor.hpp)
#include ACT_ASIO_HEADER(signal_set.hpp)
#include ACT_ASIO_HEADER(steady_timer.hpp)
#include ACT_ASIO_HEADER(strand.hpp)
#include ACT_ASIO_HEADER(system_timer.hpp)

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <vector>

namespace act::detail {
namespace {

namespace asio_detail = asio::detail;

using any_handler = asio_detail::cancellation_handler_base;
using reactor = asio_detail::epoll_reactor;

static_assert(std::is_same_v<asio_detail::reactor, reactor>,
              "act: Asio must use epoll for its sockets");

// Cancellation
//
// A slot holds a tree of handlers: a link for each composed operation, coroutine or parallel group,
// and leaves that point into I/O objects. Those pointers are not followed. The object's service is
// asked where the operation is now, and finds it by its key, which is the address of the leaf.

template <class Handler>
Handler* handler_as(any_handler* held) noexcept
{
    using holder = asio_detail::cancellation_handler<Handler>;
    return typeid(*held) == typeid(holder) ? &static_cast<holder*>(held)->handler() : nullptr;
}

/// The handlers that are templates on the user's types, which only their names can tell apart.
struct link {
    enum class kind : std::uint8_t { other, state, group, branch, spawn, channel, locked_channel };

    kind is = kind::other;
    std::size_t branches = 0;
};

link classify(const std::type_info& holder)
{
    const type_name held = type_name::of(holder);
    const type_name name = type_name::parse(held.arguments.empty() ? "" : held.arguments[0]);
    const std::string executor =
        type_name::of(typeid(asio::strand<asio::any_io_executor>)).arguments.at(0);
    const std::string in_asio = executor.substr(0, executor.rfind(':') + 1); // Boost's is longer.
    const std::string experimental = in_asio + "experimental::detail::";
    const bool is_erased = name.arguments.size() > 1 && name.arguments[1] == executor;
    if (name.head == in_asio + "cancellation_state::impl") {
        return {link::kind::state};
    }
    if (name.head == experimental + "parallel_group_cancellation_handler") {
        return {link::kind::group, name.arguments.size() - 2};
    }
    if (name.head == experimental + "parallel_group_op_handler_with_executor" && is_erased &&
        name.tail == "::cancel_proxy") {
        return {link::kind::branch};
    }
    if (name.head == in_asio + "detail::co_spawn_cancellation_handler" && is_erased) {
        return {link::kind::spawn};
    }
    if (name.head == experimental + "channel_service" &&
        name.tail.starts_with("::op_cancellation")) {
        return {name.arguments[0] == in_asio + "detail::null_mutex" ? link::kind::channel
                                                                    : link::kind::locked_channel};
    }
    return {};
}

link link_of(const any_handler& held)
{
    thread_local std::unordered_map<const std::type_info*, link> known;
    const auto found = known.find(&typeid(held));
    return found != known.end() ? found->second : known[&typeid(held)] = classify(typeid(held));
}

// The leading members of those handlers, which are the same for all template arguments.

struct group_state_layout {
    std::array<unsigned, 4> counts;
    asio::cancellation_signal first_branch;
};

struct branch_layout {
    std::weak_ptr<void> group;
    asio::cancellation_signal signal;
    asio::any_io_executor executor;
};

struct spawn_layout {
    std::shared_ptr<asio::cancellation_signal> signal;
    asio::any_io_executor executor;
};

template <class Service>
struct channel_layout {
    Service* service;
    const void* channel;
};

struct any_operation {
    template <class Token>
    auto operator()(Token&& token) const
    {
        return asio::async_initiate<Token, void()>([](auto /*handler*/) {}, token);
    }
};

using any_group_state =
    asio::experimental::detail::parallel_group_state<int, void (*)(), any_operation>;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
static_assert(offsetof(any_group_state, cancellation_signals_) ==
              offsetof(group_state_layout, first_branch));
static_assert(offsetof(asio_detail::cancellation_handler<void (*)(asio::cancellation_type)>,
                       handler_) == sizeof(void*));
#pragma GCC diagnostic pop

template <class Layout>
Layout& layout_in(any_handler* held) noexcept
{
    return *reinterpret_cast<Layout*>(reinterpret_cast<std::byte*>(held) + sizeof(void*));
}

template <class Operation>
bool has_key(asio_detail::op_queue<Operation>& queue, const void* key) noexcept
{
    for (Operation* op = queue.front(); op != nullptr;
         op = asio_detail::op_queue_access::next(op)) {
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
        // The list has the newest first, so each state is visited about once over all searches.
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
    auto* const handler = handler_as<asio_detail::signal_set_service::signal_op_cancellation>(last);
    if (handler == nullptr) {
        return false;
    }
    asio_detail::static_mutex::scoped_lock held{asio_detail::get_signal_state()->mutex_};
    for (auto* each : handler->service_->registrations_) {
        for (; each != nullptr; each = each->next_in_table_) {
            if (has_key(*each->queue_, handler)) { // A signal set cannot be moved.
                held.unlock();
                (*handler)(asio::cancellation_type::terminal);
                return true;
            }
        }
    }
    return true;
}

template <class Mutex>
void cancel_on_channel(any_handler* last)
{
    const auto& handler =
        layout_in<channel_layout<asio::experimental::detail::channel_service<Mutex>>>(last);
    asio_detail::mutex::scoped_lock held{handler.service->mutex_};
    for (auto* each = handler.service->impl_list_; each != nullptr; each = each->next_) {
        if (each == handler.channel) { // Moving a channel does not move its waiters.
            held.unlock();
            last->call(asio::cancellation_type::terminal);
            return;
        }
    }
}

/// False, with nothing done, if `last` is of no kind that is known here.
bool cancel_on_io_object(any_handler* last)
{
    return cancel_on_descriptor<asio_detail::reactive_socket_service_base>(last) ||
           cancel_on_timer<asio::steady_timer>(last) || cancel_on_timer<asio::system_timer>(last) ||
           cancel_on_descriptor<asio_detail::reactive_descriptor_service>(last) ||
           cancel_on_signal_set(last);
}

/// One cancellation on its way from a slot to the leaves.
class cancellation_walk {
public:
    cancellation_walk(const asio_driver& loop, unknown_object otherwise) noexcept
        : loop_{loop}, otherwise_{otherwise}
    {
    }

    void pass_to(any_handler* handler, asio::cancellation_type type) const
    {
        if (handler != nullptr && !follow(handler, type) && otherwise_ == unknown_object::cancel) {
            handler->call(type);
        }
    }

private:
    /// Replaces the handler below a link for one call. The link filters and records the
    /// cancellation as usual, and the walk then continues from here.
    class interceptor final : public any_handler {
    public:
        interceptor(const cancellation_walk& of, asio::cancellation_signal& below) noexcept
            : walk_{of}, place_{&below.handler_}, real_{std::exchange(*place_, this)}
        {
        }

        interceptor(const interceptor&) = delete;
        interceptor& operator=(const interceptor&) = delete;
        virtual ~interceptor() { restore(); }

        void call(asio::cancellation_type type) override
        {
            restore();
            walk_.pass_to(real_, type);
        }

        std::pair<void*, std::size_t> destroy() noexcept override { return real_->destroy(); }

    private:
        void restore() noexcept
        {
            if (place_ != nullptr) {
                *std::exchange(place_, nullptr) = real_;
            }
        }

        const cancellation_walk& walk_;
        any_handler** place_;
        any_handler* real_;
    };

    bool follow(any_handler* handler, asio::cancellation_type type) const
    {
        const link found = link_of(*handler);
        switch (found.is) {
        case link::kind::state: {
            const interceptor below{
                *this, layout_in<asio::cancellation_state::impl_base>(handler).signal_};
            handler->call(type);
            return true;
        }
        case link::kind::group:
            pass_through_group(handler, found.branches, type);
            return true;
        case link::kind::branch: {
            auto& branch = layout_in<branch_layout>(handler);
            return pass_if_on_loop(branch.executor, branch.signal, type);
        }
        case link::kind::spawn:
            return pass_into_coroutine(handler, type);
        case link::kind::channel:
            cancel_on_channel<asio_detail::null_mutex>(handler);
            return true;
        case link::kind::locked_channel:
            cancel_on_channel<asio_detail::mutex>(handler);
            return true;
        default:
            return cancel_on_io_object(handler);
        }
    }

    void pass_through_group(any_handler* handler, std::size_t branches,
                            asio::cancellation_type type) const
    {
        if (const auto group = layout_in<std::weak_ptr<group_state_layout>>(handler).lock()) {
            std::deque<interceptor> below;
            for (asio::cancellation_signal& branch : std::span{&group->first_branch, branches}) {
                below.emplace_back(*this, branch);
            }
            handler->call(type);
        }
    }

    // For a completion handler with no executor, the link is a bare signal. Its second word is then
    // the size of its block, which Asio keeps after it, and not an address.
    bool pass_into_coroutine(any_handler* handler, asio::cancellation_type type) const
    {
        constexpr std::uintptr_t lowest_address = 4096;
        if (layout_in<std::array<std::uintptr_t, 2>>(handler)[1] < lowest_address) {
            pass_to(layout_in<asio::cancellation_signal>(handler).handler_, type);
            return true;
        }
        auto& spawn = layout_in<spawn_layout>(handler);
        return pass_if_on_loop(spawn.executor, *spawn.signal, type);
    }

    /// What runs on another executor may be on another thread, where only Asio can reach it.
    bool pass_if_on_loop(const asio::any_io_executor& to, asio::cancellation_signal& below,
                         asio::cancellation_type type) const
    {
        const bool is_here = runs_on(to, loop_);
        if (is_here) {
            pass_to(below.handler_, type);
        }
        return is_here;
    }

    const asio_driver& loop_;
    unknown_object otherwise_;
};

// Runs and handlers

struct run_marker;
thread_local run_marker* innermost_run = nullptr;

struct run_marker : context_run {
    explicit run_marker(const asio_detail::thread_info_base& in) noexcept : frame{&in}
    {
        thread = this_thread();
    }

    run_marker(const run_marker&) = delete;
    run_marker& operator=(const run_marker&) = delete;
    ~run_marker() { innermost_run = outer; }

    const asio_detail::thread_info_base* frame;
    run_marker* outer = std::exchange(innermost_run, this);
};

/// Marks the running handler. It sits in the scheduler's private queue for this thread, which Asio
/// empties when the handler returns.
struct handler_mark : asio_detail::scheduler_operation {
    handler_mark() noexcept : scheduler_operation{&release} {}

    static void release(void* /*scheduler*/, scheduler_operation* done,
                        const asio_error_code& /*unused*/, std::size_t /*unused*/)
    {
        const auto last = std::move(static_cast<handler_mark*>(done)->self);
    }

    std::shared_ptr<handler_mark> self;
};

asio_detail::scheduler_thread_info* running_scheduler_frame() noexcept
{
    return static_cast<asio_detail::scheduler_thread_info*>(
        asio_detail::thread_context::top_of_thread_call_stack());
}

/// A strand runs several handlers as one of its scheduler's.
const void* next_on_running_strand() noexcept
{
    const auto* const running = static_cast<
        asio_detail::call_stack<asio_detail::strand_executor_service::strand_impl>::context*>(
        asio_detail::call_stack<asio_detail::strand_executor_service::strand_impl>::top_);
    return running != nullptr ? running->key_->ready_queue_.front() : nullptr;
}

} // namespace

void emit_cancellation_safely(asio::cancellation_signal& signal, const asio_driver& loop,
                              unknown_object otherwise)
{
    cancellation_walk{loop, otherwise}.pass_to(signal.handler_, asio::cancellation_type::terminal);
}

const context_run* current_run()
{
    asio_detail::thread_info_base* const frame = running_scheduler_frame();
    if (frame == nullptr || (innermost_run != nullptr && innermost_run->frame == frame)) {
        return frame != nullptr ? innermost_run : nullptr;
    }
    if (frame->has_pending_exception_ != 0) {
        return nullptr;
    }
    // This is the frame's only member with a destructor, so it can own the marker until the run
    // ends. Asio never throws it, since `has_pending_exception_` stays zero.
    frame->pending_exception_ = std::make_exception_ptr(std::make_shared<run_marker>(*frame));
    return innermost_run;
}

bool has_idle_thread(asio::execution_context& context)
{
    auto& scheduler = asio::use_service<asio_detail::scheduler>(context);
    const asio_detail::scheduler::mutex::scoped_lock held{scheduler.mutex_};
    const bool waits_in_reactor = !scheduler.task_interrupted_;
    const bool waits_for_handlers = scheduler.wakeup_event_.event_.state_ > 1;
    return waits_in_reactor || waits_for_handlers;
}

unique_function<bool()> watch_current_handler()
{
    asio_detail::scheduler_thread_info* const frame = running_scheduler_frame();
    if (frame == nullptr) {
        return {};
    }
    const auto mark = std::make_shared<handler_mark>();
    unique_function<bool()> is_running = [mark, next = next_on_running_strand()] {
        asio_detail::scheduler_thread_info* const now = running_scheduler_frame();
        asio_detail::scheduler_operation* op =
            now != nullptr ? now->private_op_queue.front() : nullptr;
        while (op != nullptr && op != mark.get()) {
            op = asio_detail::op_queue_access::next(op);
        }
        return op != nullptr && next_on_running_strand() == next;
    };
    mark->self = mark;
    ++frame->private_outstanding_work;
    frame->private_op_queue.push(mark.get());
    return is_running;
}

} // namespace act::detail

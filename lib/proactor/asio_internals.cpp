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

namespace inside = asio::detail;

using any_handler = inside::cancellation_handler_base;
using reactor = inside::epoll_reactor;

static_assert(std::is_same_v<inside::reactor, reactor>, "act: Asio must use epoll for its sockets");

// Cancellation
//
// A slot holds a tree of handlers: a link for each composed operation, coroutine or parallel group,
// and leaves that point into I/O objects. Those pointers are not followed. The object's service is
// asked where the operation is now, and finds it by its key, which is the address of the leaf.

template <class Handler>
Handler* handler_as(any_handler* held) noexcept
{
    using holder = inside::cancellation_handler<Handler>;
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
    const std::string executor = type_name::of(typeid(asio::strand<asio::any_io_executor>)).arguments.at(0);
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

// How each of those starts, whatever its arguments.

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
static_assert(offsetof(inside::cancellation_handler<void (*)(asio::cancellation_type)>, handler_) ==
              sizeof(void*));
#pragma GCC diagnostic pop

template <class Layout>
Layout& layout_in(any_handler* held) noexcept
{
    return *reinterpret_cast<Layout*>(reinterpret_cast<std::byte*>(held) + sizeof(void*));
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
void cancel_on_channel(any_handler* last)
{
    const auto& handler =
        layout_in<channel_layout<asio::experimental::detail::channel_service<Mutex>>>(last);
    inside::mutex::scoped_lock held{handler.service->mutex_};
    for (auto* each = handler.service->impl_list_; each != nullptr; each = each->next_) {
        if (each == handler.channel) { // A move leaves its waiters behind.
            held.unlock();
            last->call(asio::cancellation_type::terminal);
            return;
        }
    }
}

/// False, with nothing done, if `last` is of no kind that is known here.
bool cancel_on_io_object(any_handler* last)
{
    return cancel_on_descriptor<inside::reactive_socket_service_base>(last) ||
           cancel_on_timer<asio::steady_timer>(last) || cancel_on_timer<asio::system_timer>(last) ||
           cancel_on_descriptor<inside::reactive_descriptor_service>(last) ||
           cancel_on_signal_set(last);
}

/// One cancellation on its way from a slot to the leaves.
class descent {
public:
    descent(const asio_driver& loop, unknown_object otherwise) noexcept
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
    /// Stands in for the handler below a link, so that the link filters and notes the cancellation
    /// as it always does.
    class stand_in final : public any_handler {
    public:
        stand_in(const descent& of, asio::cancellation_signal& below) noexcept
            : descent_{of}, place_{&below.handler_}, real_{std::exchange(*place_, this)}
        {
        }

        stand_in(const stand_in&) = delete;
        stand_in& operator=(const stand_in&) = delete;
        virtual ~stand_in() { put_back(); }

        void call(asio::cancellation_type type) override
        {
            put_back();
            descent_.pass_to(real_, type);
        }

        std::pair<void*, std::size_t> destroy() noexcept override { return real_->destroy(); }

    private:
        void put_back() noexcept
        {
            if (place_ != nullptr) {
                *std::exchange(place_, nullptr) = real_;
            }
        }

        const descent& descent_;
        any_handler** place_;
        any_handler* real_;
    };

    bool follow(any_handler* handler, asio::cancellation_type type) const
    {
        const link found = link_of(*handler);
        switch (found.is) {
        case link::kind::state: {
            const stand_in below{*this,
                                 layout_in<asio::cancellation_state::impl_base>(handler).signal_};
            handler->call(type);
            return true;
        }
        case link::kind::group:
            pass_through_group(handler, found.branches, type);
            return true;
        case link::kind::branch: {
            auto& branch = layout_in<branch_layout>(handler);
            return cross(branch.executor, branch.signal, type);
        }
        case link::kind::spawn:
            return pass_into_coroutine(handler, type);
        case link::kind::channel:
            cancel_on_channel<inside::null_mutex>(handler);
            return true;
        case link::kind::locked_channel:
            cancel_on_channel<inside::mutex>(handler);
            return true;
        default:
            return cancel_on_io_object(handler);
        }
    }

    void pass_through_group(any_handler* handler, std::size_t branches,
                            asio::cancellation_type type) const
    {
        if (const auto group = layout_in<std::weak_ptr<group_state_layout>>(handler).lock()) {
            std::deque<stand_in> below;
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
        return cross(spawn.executor, *spawn.signal, type);
    }

    /// What runs on another executor may be on another thread, where only Asio can reach it.
    bool cross(const asio::any_io_executor& to, asio::cancellation_signal& below,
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
                       const asio_error_code& /*unused*/, std::size_t /*unused*/)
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

void cancel_wherever_it_is(asio::cancellation_signal& signal, const asio_driver& loop,
                           unknown_object otherwise)
{
    descent{loop, otherwise}.pass_to(signal.handler_, asio::cancellation_type::terminal);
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

#include <act/proactor/detail/asio_scope.hpp>
#include <act/proactor/detail/scope_executor.hpp>

#include "proactor/asio_internals.hpp"

#include <act/asio.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(multiple_exceptions.hpp)
#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(recycling_allocator.hpp)

#include <optional>

namespace act::detail {

class asio_scope::cancel_hook {
public:
    explicit cancel_hook(std::shared_ptr<asio_scope> scope) noexcept : scope_{std::move(scope)} {}
    cancel_hook(cancel_hook&&) noexcept = default;

    // A proactor that is destroyed calls no hook, yet the operation would wait for ever if its
    // handler owns its socket. Most objects are gone by then, so only a safe cancel will do.
    ~cancel_hook()
    {
        if (scope_ && scope_->driver_->state()->is_closed() && scope_->work_) [[unlikely]] {
            scope_->cancel(unknown_object::leave);
        }
    }

    void operator()() { std::exchange(scope_, nullptr)->cancel(unknown_object::cancel); }

private:
    std::shared_ptr<asio_scope> scope_;
};

std::shared_ptr<asio_scope> asio_scope::make(std::shared_ptr<asio_driver> driver)
{
    return std::allocate_shared<asio_scope>(asio::recycling_allocator<asio_scope>{},
                                            std::move(driver));
}

std::shared_ptr<asio_scope> asio_scope::make(const initiator& loop)
{
    return make(loop.driver());
}

void asio_scope::begin(const std::shared_ptr<asio_scope>& self, any_ticket&& work)
{
    self->work_ = std::move(work);
    self->work_.on_cancel(cancel_hook{self});
}

token asio_scope::parent_for_awaited() const
{
    return adopter_ && driver_->state()->may_adopt_implicitly(adopter_) ? adopter_ : token{};
}

timeout asio_scope::limit_for_awaited(timeout own) const
{
    const timeout left =
        driver_->is_running_here() ? driver_->state()->time_left(parent_for_awaited()) : timeout{};
    return left.is_set() && left.duration() <= own.duration() ? left : own;
}

long asio_scope::count_references(const std::shared_ptr<asio_scope>& self) noexcept
{
    self->driver_->state()->collect(); // The cancel hook of a ticket that is back has one.
    const std::scoped_lock held{self->tracked_mutex_};
    return self.use_count() + self->tracked_.use_count();
}

void asio_scope::cancel(unknown_object otherwise) noexcept
{
    cancelling_thread_.store(this_thread(), std::memory_order_relaxed);
    emit_cancellation_safely(signal_, *driver_, otherwise);
    cancelling_thread_.store(nullptr, std::memory_order_relaxed);
}

struct asio_scope::tracked_work {
    std::shared_ptr<asio_scope> scope;
    std::optional<asio::any_io_executor> executor;
};

std::shared_ptr<asio_scope> asio_scope::with_tracked_work(const std::shared_ptr<asio_scope>& self)
{
    const std::scoped_lock held{self->tracked_mutex_};
    std::shared_ptr<tracked_work> shared = self->tracked_.lock();
    if (!shared) {
        shared = std::make_shared<tracked_work>();
        shared->scope = self;
        if (!self->was_muted_) {
            shared->executor =
                asio::prefer(self->driver_->executor(), asio::execution::outstanding_work.tracked);
        }
        self->tracked_ = shared;
    }
    return {shared, self.get()};
}

// Dropping a step usually destroys the handler. But if a strand wraps this executor, the coroutine
// stays in the strand's queue for good, and that must not keep the loop running.
void asio_scope::drop_step() noexcept
{
    std::shared_ptr<tracked_work> shared;
    {
        const std::scoped_lock held{tracked_mutex_};
        was_muted_ = true;
        shared = tracked_.lock();
    }
    if (!shared) {
        return;
    }
    shared->executor.reset();
    asio::post(driver_->executor(), [self = shared->scope] {
        if (self->awaited_ == 0) {
            self->work_ = {};
        }
    });
}

act::error error_of_coroutine(const std::exception_ptr& thrown, const any_ticket& work)
{
    act::error error = to_error(thrown);
    try {
        if (error == errc::failed) {
            std::rethrow_exception(thrown);
        }
    } catch (const asio::multiple_exceptions& several) {
        const act::error first = error_of_coroutine(several.first_exception(), work);
        return first != errc::cancelled || work.stopped()
                   ? first
                   : explain(errc::failed, "the right operand of && failed, and Asio kept only the "
                                           "cancel of the left");
    } catch (...) {
        return error;
    }
    return error;
}

} // namespace act::detail

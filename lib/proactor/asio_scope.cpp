#include <act/proactor/detail/asio_scope.hpp>
#include <act/proactor/detail/scope_executor.hpp>

#include "proactor/asio_internals.hpp"

#include <asio/post.hpp>
#include <asio/recycling_allocator.hpp>

namespace act::detail {

class asio_scope::cancel_hook {
public:
    explicit cancel_hook(std::shared_ptr<asio_scope> scope) noexcept : scope_{std::move(scope)} {}
    cancel_hook(cancel_hook&&) noexcept = default;

    // A proactor that is destroyed calls no hook, yet the operation would wait for ever if its
    // handler owns its socket. The second post lets those whose object has just died end first.
    ~cancel_hook()
    {
        if (scope_ && scope_->driver_->state()->is_closed()) [[unlikely]] {
            const asio::any_io_executor loop = scope_->driver_->executor();
            asio::post(loop, [loop, scope = std::move(scope_)] {
                asio::post(loop, [scope] {
                    if (scope->work_) {
                        scope->cancel();
                    }
                });
            });
        }
    }

    void operator()() { std::exchange(scope_, nullptr)->cancel(); }

private:
    std::shared_ptr<asio_scope> scope_;
};

std::shared_ptr<asio_scope> asio_scope::make(std::shared_ptr<asio_driver> driver)
{
    return std::allocate_shared<asio_scope>(asio::recycling_allocator<asio_scope>{},
                                            std::move(driver));
}

void asio_scope::begin(const std::shared_ptr<asio_scope>& self, any_ticket&& work)
{
    self->work_ = std::move(work);
    self->work_.on_cancel(cancel_hook{self});
}

void asio_scope::cancel() noexcept
{
    cancelling_thread_.store(this_thread(), std::memory_order_relaxed);
    cancel_wherever_it_is(first_link_);
    cancelling_thread_.store(nullptr, std::memory_order_relaxed);
}

std::shared_ptr<asio_scope> with_tracked_work(const std::shared_ptr<asio_scope>& scope)
{
    using tracked = std::pair<std::shared_ptr<asio_scope>, asio::any_io_executor>;
    return {std::allocate_shared<tracked>(asio::recycling_allocator<tracked>{}, scope,
                                          asio::prefer(scope->driver().executor(),
                                                       asio::execution::outstanding_work.tracked)),
            scope.get()};
}

} // namespace act::detail

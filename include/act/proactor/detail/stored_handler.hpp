#pragma once

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(associated_allocator.hpp)

#include <memory>
#include <type_traits>
#include <utility>

namespace act::detail {

template <class Handler>
concept has_own_allocator =
    !std::is_same_v<asio::associated_allocator_t<Handler>, std::allocator<void>>;

/// Keeps one of Asio's handlers while its operation is pending. An ordinary one lies in the
/// operation's slot, which costs no allocation.
template <class Handler>
class stored_handler {
public:
    explicit stored_handler(Handler&& handler) : handler_(std::move(handler)) {}

    [[nodiscard]] const Handler& get() const noexcept { return handler_; }
    [[nodiscard]] Handler&& take() noexcept { return std::move(handler_); }

private:
    Handler handler_;
};

/// One that has an allocator lies in that allocator's memory, which is freed before it runs.
template <has_own_allocator Handler>
class stored_handler<Handler> {
    using traits = typename std::allocator_traits<
        asio::associated_allocator_t<Handler>>::template rebind_traits<Handler>;
    using allocator_type = typename traits::allocator_type;

public:
    explicit stored_handler(Handler&& handler)
    {
        allocator_type allocator{asio::get_associated_allocator(handler)};
        Handler* const space = traits::allocate(allocator, 1);
        try {
            handler_ = std::construct_at(space, std::move(handler));
        } catch (...) {
            traits::deallocate(allocator, space, 1);
            throw;
        }
    }

    stored_handler(stored_handler&& other) noexcept
        : handler_{std::exchange(other.handler_, nullptr)}
    {
    }

    ~stored_handler()
    {
        if (handler_ != nullptr) {
            static_cast<void>(take());
        }
    }

    [[nodiscard]] const Handler& get() const noexcept { return *handler_; }

    // The handler may own the allocator's memory, so it is moved out first and destroyed last.
    [[nodiscard]] Handler take()
    {
        Handler taken(std::move(*handler_));
        allocator_type allocator{asio::get_associated_allocator(taken)};
        std::destroy_at(handler_);
        traits::deallocate(allocator, std::exchange(handler_, nullptr), 1);
        return taken;
    }

private:
    Handler* handler_ = nullptr;
};

} // namespace act::detail

#pragma once

#include <act/core/detail/delivery.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/core/detail/unique_function.hpp>

#include <array>
#include <concepts>

namespace act {

class issuer;

/// A caller-owned record for one operation at a time. Its address is the token, so starting it
/// takes no table and no allocation. Its own handler may start it again, or destroy it.
///
/// It always waits for its ticket. Destroying it in flight stops the program, as with
/// `std::thread`; the destructor of its proactor releases it.
template <class T>
class operation : private detail::pointer_record {
public:
    template <std::invocable<event<T>> Handler>
    explicit operation(Handler handler) : handler_{std::move(handler)}
    {
        ops = &typed_ops;
        record::token = act::token::from_bits(reinterpret_cast<std::uintptr_t>(this));
        if constexpr (!value_space::is_inline) {
            value_space::point_to(*this, large_value_.data());
        }
    }

    /// \cond
    template <class Handler>
    explicit operation(Handler /*handler*/)
    {
        detail::refuse_handler<T, Handler>();
    }
    /// \endcond

    operation(const operation&) = delete;
    operation& operator=(const operation&) = delete;

    ~operation()
    {
        if (in_flight() && !owner->discard_if_muted(*this)) {
            detail::fatal("an act::operation was destroyed while in flight");
        }
    }

    [[nodiscard]] act::token token() const noexcept { return record::token; }

    /// From its start until its handler is called for the last time.
    [[nodiscard]] bool in_flight() const noexcept { return phase != detail::phase::idle; }

    /// Tells the service to stop. False if there was nothing to cancel.
    bool cancel() noexcept { return in_flight() && owner->cancel(*this); }

private:
    friend class issuer;

    using value_space = detail::value_cell<T>;
    using stored = detail::stored_value<T>;

    static void deliver(detail::dispatcher& loop, detail::task& ready)
    {
        auto& self = static_cast<operation&>(ready);
        event<T> done = detail::take_final_event<T>(loop, self);
        const bool muted = self.flags.muted;
        static_cast<void>(loop.finish(self)); // Being held, it has its ticket back.
        detail::destroy_value<T>(self);
        loop.release(self);
        if (!muted) [[likely]] {
            self.handler_(std::move(done));
        }
    }

    static void repeat(detail::record& self, void* item)
    {
        static_cast<operation&>(self).handler_(std::move(*static_cast<event<T>*>(item)));
    }

    static constexpr detail::record_ops typed_ops{
        {&deliver, detail::task_kind::record},
        &detail::type_identity<T>,
        &repeat,
        [](detail::block_pool&, detail::record&) noexcept {},
        [](detail::block_pool&, detail::record& self) noexcept { detail::destroy_value<T>(self); },
        token_kind::pointer};

    detail::unique_function<void(event<T>&&)> handler_;
    alignas(stored) std::array<std::byte, value_space::is_inline ? 0 : sizeof(stored)> large_value_;
};

} // namespace act

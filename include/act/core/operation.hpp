#pragma once

#include <act/core/detail/delivery.hpp>
#include <act/core/detail/mistakes.hpp>

#include <array>
#include <concepts>
#include <exception>
#include <type_traits>

namespace act {

class issuer;

/// A caller-owned record for one operation at a time. Its address is the token, so starting it
/// takes no table and no allocation. Its own handler may start it again, or destroy it.
///
/// It always waits for its ticket. Destroying it in flight stops the program, as with
/// `std::thread`, unless an exception is unwinding the stack: then it is cancelled, and its handler
/// is not called. The destructor of its proactor releases it.
template <class T>
class operation : private detail::pointer_record {
public:
    template <std::invocable<event<T>> Handler>
    explicit operation(Handler handler)
    {
        with_handler<Handler>::store(*this, std::move(handler));
        record::token = act::token::from_bits(reinterpret_cast<std::uintptr_t>(this));
        if constexpr (!value_space::is_inline) {
            value_space::point_to(*this, large_value_.bytes.data());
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
            abandon_if_unwinding();
        }
        static_cast<const operation_ops*>(ops)->destroy_handler(*this);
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

    struct operation_ops : detail::record_ops {
        void (*destroy_handler)(detail::record&) noexcept;
    };

    /// The handler lies beside the value if it fits, and on the heap if not.
    template <class Handler>
    struct with_handler {
        using space = detail::handler_cell<T, Handler>;

        static void store(detail::record& self, Handler&& handler)
        {
            if constexpr (space::is_inline) {
                new (space::address(self)) Handler(std::move(handler));
            } else {
                space::point_to(self, new Handler(std::move(handler)));
            }
            self.ops = &ops;
        }

        static void destroy(detail::record& self) noexcept
        {
            if constexpr (space::is_inline) {
                space::destroy(self);
            } else {
                delete &space::get(self);
            }
        }

        static void deliver(detail::dispatcher& loop, detail::task& ready)
        {
            auto& self = static_cast<operation&>(ready);
            self.succeeded_plainly() ? deliver_as<true>(loop, self) : deliver_as<false>(loop, self);
        }

        template <bool Plain>
        static void deliver_as(detail::dispatcher& loop, operation& self)
        {
            event<T> done = detail::take_final_event<T, Plain>(loop, self);
            const bool muted = self.flags.muted;
            static_cast<void>(loop.finish<true>(self)); // Being held, it has its ticket back.
            detail::destroy_outcome<T, Plain>(self);
            loop.release(self);
            if (!muted) [[likely]] {
                static_cast<void>(space::get(self)(std::move(done)));
            }
        }

        static void repeat(detail::record& self, void* item)
        {
            static_cast<void>(space::get(self)(std::move(*static_cast<event<T>*>(item))));
        }

        static constexpr operation_ops ops{{{&deliver, detail::task_kind::record},
                                            &detail::type_identity<T>,
                                            &repeat,
                                            [](detail::block_pool&, detail::record&) noexcept {},
                                            [](detail::block_pool&, detail::record& self) noexcept {
                                                detail::destroy_value<T>(self);
                                            },
                                            token_kind::pointer,
                                            value_space::is_inline},
                                           &destroy};
    };

    void abandon_if_unwinding() noexcept
    {
        if (std::uncaught_exceptions() == 0) {
            detail::fatal("an act::operation was destroyed while in flight");
        }
        const auto ignore = [](const event<T>& /*ignored*/) {};
        detail::record& placeholder = owner->slots().acquire();
        detail::slot_delivery<T, std::decay_t<decltype(ignore)>>::prepare(*owner, placeholder,
                                                                          ignore);
        owner->abandon(*this, placeholder);
    }

    struct no_space {};
    struct own_space {
        alignas(stored) std::array<std::byte, sizeof(stored)> bytes;
    };

    [[no_unique_address]] std::conditional_t<value_space::is_inline, no_space, own_space>
        large_value_;
};

} // namespace act

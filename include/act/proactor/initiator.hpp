#pragma once

#include <act/asio.hpp>
#include <act/core/detail/exemption.hpp>
#include <act/core/issuer.hpp>
#include <act/proactor/default_token.hpp>
#include <act/proactor/detail/adapters.hpp>
#include <act/proactor/detail/asio_completion.hpp>
#include <act/proactor/detail/asio_driver.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/proactor/detail/initiate.hpp>
#include <act/proactor/tags.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)
#include ACT_ASIO_HEADER(async_result.hpp)

#include <memory>
#include <type_traits>
#include <utility>

namespace act {

/// Which of Asio's cancellation types an operation acts on. Partial cancellation promises that the
/// handler learns of every side effect, and total that there was none.
inline constexpr asio::cancellation_type terminal_or_partial =
    asio::cancellation_type::terminal | asio::cancellation_type::partial;

/// For an operation that may have had its effect although it ends as cancelled, as a remote call
/// may.
inline constexpr asio::cancellation_type terminal_only = asio::cancellation_type::terminal;

/// A copyable handle to a proactor, with all of its operations. Services keep one.
///
/// It may outlive the proactor, though not the io_context. From then on, a start destroys its
/// handler uncalled and gives an empty ticket. It belongs to the proactor's thread or strand.
class initiator : public issuer {
public:
    using executor_type = asio::any_io_executor;

    /// Any thread.
    [[nodiscard]] const executor_type& get_executor() const noexcept { return driver_->executor(); }

    /// A tag for an index token: the handler is kept in the proactor's table.
    template <class Handler>
    [[nodiscard]] tag<std::decay_t<Handler>> by_index(Handler&& handler,
                                                      const options& chosen = {}) const
    {
        return {*this, std::forward<Handler>(handler), chosen};
    }

    /// A tag for a pointer token: the address of `record`.
    template <class T>
    [[nodiscard]] tag<operation<T>&> by_pointer(operation<T>& record,
                                                const options& chosen = {}) const noexcept
    {
        return {*this, record, chosen};
    }

    /// Gives options to one of Asio's completion tokens. An operation that had no error argument
    /// gains one.
    template <class Token>
    [[nodiscard]] with_options<std::decay_t<Token>> with(const options& chosen, Token&& token) const
    {
        return {*this, chosen, std::forward<Token>(token)};
    }

    /// Starts an operation, and returns the ticket for its service.
    template <class T, detail::instance_of<tag> Tag>
    [[nodiscard]] ticket<T> initiate(Tag&& tagged) const
    {
        check_same_loop(tagged.loop());
        const options& chosen = tagged.options();
        return start<T>(std::forward<Tag>(tagged).target(), chosen);
    }

    /// Makes an asynchronous operation out of `service(ticket<T>, args...)`, for any tag and any of
    /// Asio's completion tokens. The service is not called if the start is refused.
    ///
    /// Signature: `void(std::error_code, T)`, or `event<T>` for a tag. Cancellation: the types
    /// in `Supported`. A lazy token, such as `deferred`, keeps copies of `service` and `args`. So
    /// do all of Asio's tokens on a thread that is not the loop's, as the start then moves to the
    /// loop.
    template <class T, asio::cancellation_type Supported = terminal_or_partial, class Token,
              class Service, class... Args>
    [[gnu::always_inline]] auto async(Token&& token, Service&& service, Args&&... args) const
    {
        detail::require_await_safe_callable<Token, Service, Args...>();
        if constexpr (detail::instance_of<Token, tag>) {
            [[maybe_unused]] const auto for_drain = exempt_if_drain<Service>();
            std::decay_t<Service> own(std::forward<Service>(service));
            ticket<T> work = initiate<T>(std::forward<Token>(token));
            const act::token issued = work.token();
            serve(own, std::move(work), std::forward<Args>(args)...);
            return issued;
        } else if constexpr (detail::instance_of<Token, with_options>) {
            check_same_loop(*token.loop);
            auto wrapped = std::forward<Token>(token).token;
            // NOLINTNEXTLINE(bugprone-use-after-move): only the wrapped token was taken.
            return async_for_asio<T, Supported, decltype(wrapped)>(wrapped, token.options,
                                                                   std::forward<Service>(service),
                                                                   std::forward<Args>(args)...);
        } else if constexpr (detail::wrong_callback<
                                 std::decay_t<Token>,
                                 typename detail::native_shape<T, Token>::signature>) {
            // Here, and not only below, so that the message has few lines.
            detail::refuse_callback<Token, T>();
        } else if constexpr (detail::adapts_options<Token>) {
            return async<T, Supported>(detail::options_outermost(std::forward<Token>(token)),
                                       std::forward<Service>(service), std::forward<Args>(args)...);
        } else {
            return async_for_asio<T, Supported, Token>(token, {}, std::forward<Service>(service),
                                                       std::forward<Args>(args)...);
        }
    }

    /// For a service that is called back by Asio: calls `work()`, then the handlers of the tickets
    /// that it completed, with no post between. Call it last, as they may destroy the service.
    template <class Work>
    void run_in_turn(Work&& work) const
    {
        const std::shared_ptr<detail::asio_driver> keep = driver_;
        keep->run_in_turn(std::forward<Work>(work));
    }

    /// The calendar time, for times that leave the process. A simulation has its own. Any thread.
    [[nodiscard]] std::chrono::system_clock::time_point wall_time() const noexcept
    {
        return driver_->wall_time();
    }

    /// For a service, inside a turn: input has come. While it comes often, the loop polls for up to
    /// `spin` after each, and does not sleep.
    void expect_input(clock::duration spin) const noexcept { driver_->expect_input(spin); }

    /// For the proactor layer only. Other layers use the members above.
    [[nodiscard]] const std::shared_ptr<detail::asio_driver>& driver() const noexcept
    {
        return driver_;
    }

protected:
    explicit initiator(std::shared_ptr<detail::asio_driver> driver) noexcept
        : issuer{driver->state()}, driver_{std::move(driver)}
    {
    }

private:
    void check_same_loop(const initiator& other) const noexcept
    {
        if (other.driver_ != driver_) [[unlikely]] {
            detail::fatal("a tag of one proactor was given to a service of another");
        }
    }

    template <class Service>
    [[nodiscard]] detail::exemption_if<detail::is_drain<std::decay_t<Service>>>
    exempt_if_drain() const noexcept
    {
        return {state().get(), detail::admission::drain};
    }

    template <class Service, class T, class... Args>
    static void serve(Service& service, ticket<T>&& work, Args&&... args)
    {
        if (!work.stopped()) [[likely]] {
            service(std::move(work), std::forward<Args>(args)...);
        }
    }

    template <class Completion, asio::cancellation_type Supported, class Handler, class Service,
              class... Args>
    [[gnu::noinline]] void
    move_start([[maybe_unused]] Handler&& handler, [[maybe_unused]] const options& chosen,
               [[maybe_unused]] Service&& service, [[maybe_unused]] Args&&... args) const
    {
        if constexpr ((std::is_constructible_v<std::decay_t<Args>, Args> && ...)) {
            // An argument that only views its content can ask to be replaced by a real copy.
            [[maybe_unused]] const auto keep = []<class Given>(Given&& given) {
                if constexpr (requires { given.keep_for_later(); }) {
                    return given.keep_for_later();
                } else {
                    return std::forward<Given>(given);
                }
            };
            Completion::template start_on_loop<detail::is_drain<std::decay_t<Service>>>(
                *this, std::forward<Handler>(handler), chosen, Supported,
                [own = std::forward<Service>(service),
                 ... kept = keep(std::forward<Args>(args))](auto&& work) mutable {
                    serve(own, std::forward<decltype(work)>(work), std::move(kept)...);
                });
        } else {
            detail::fatal("a start outside the proactor's thread copies its arguments, and these "
                          "cannot be copied; pass them with std::move");
        }
    }

    /// The initiation that Asio calls, with the handler that it has made of `Token`.
    template <class Shape, asio::cancellation_type Supported, class Token>
    struct initiation {
        using executor_type = initiator::executor_type;

        const initiator* loop;

        [[nodiscard]] executor_type get_executor() const noexcept { return loop->get_executor(); }

        template <class Handler, class Service, class... Args>
        void operator()(Handler handler, const options& chosen, Service&& service,
                        Args&&... args) const
        {
            using completion = detail::asio_completion<Handler, Shape>;
            const initiator& self = *loop;
            detail::thread_affinity::claim held;
            if (!self.state()->in_turn() &&
                !self.driver_->thread().may_start_here(*self.state(), held)) [[unlikely]] {
                self.move_start<completion, Supported>(std::move(handler), chosen,
                                                       std::forward<Service>(service),
                                                       std::forward<Args>(args)...);
                return;
            }
            [[maybe_unused]] const auto for_drain = self.exempt_if_drain<Service>();
            // A named service is copied, as it is for every other kind of token.
            std::conditional_t<std::is_lvalue_reference_v<Service>, std::decay_t<Service>,
                               Service&&>
                own(std::forward<Service>(service));
            serve(own, completion::start(self, self.driver_, std::move(handler), chosen, Supported),
                  std::forward<Args>(args)...);
            detail::note_suspension<Token>(*self.state());
        }
    };

    template <class T, asio::cancellation_type Supported, class Token, class Service, class... Args>
    [[gnu::always_inline]] auto async_for_asio(std::remove_reference_t<Token>& token,
                                               const options& chosen, Service&& service,
                                               Args&&... args) const
    {
        using shape = detail::native_shape<T, Token>;
        return detail::initiate_checked<Token, typename shape::signature>(
            initiation<shape, Supported, Token>{this}, token, chosen,
            std::forward<Service>(service), std::forward<Args>(args)...);
    }

    std::shared_ptr<detail::asio_driver> driver_;
};

} // namespace act

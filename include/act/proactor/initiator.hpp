#pragma once

#include <act/asio.hpp>
#include <act/core/issuer.hpp>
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
    /// Signature: `void(std::error_code, T)`, or `event<T>` for a tag. Cancellation: terminal and
    /// partial. A lazy token, such as `deferred`, keeps copies of `service` and `args`. So does any
    /// of Asio's tokens on a thread that is not the loop's, as the start then moves to the loop.
    template <class T, class Token, class Service, class... Args>
    [[gnu::always_inline]] auto async(Token&& token, Service&& service, Args&&... args) const
    {
        detail::require_await_safe_callable<Token, Service, Args...>();
        if constexpr (detail::instance_of<Token, tag>) {
            std::decay_t<Service> own(std::forward<Service>(service));
            ticket<T> work = initiate<T>(std::forward<Token>(token));
            const act::token issued = work.token();
            serve(own, std::move(work), std::forward<Args>(args)...);
            return issued;
        } else if constexpr (detail::instance_of<Token, with_options>) {
            check_same_loop(*token.loop);
            auto wrapped = std::forward<Token>(token).token;
            // NOLINTNEXTLINE(bugprone-use-after-move): only the wrapped token was taken.
            return async_for_asio<T, decltype(wrapped)>(wrapped, token.options,
                                                        std::forward<Service>(service),
                                                        std::forward<Args>(args)...);
        } else if constexpr (detail::wrong_callback<
                                 std::decay_t<Token>,
                                 typename detail::native_shape<T, Token>::signature>) {
            // Here, and not only below, so that the message has few lines.
            detail::refuse_callback<Token, T>();
        } else if constexpr (detail::adapts_options<Token>) {
            return async<T>(detail::options_outermost(std::forward<Token>(token)),
                            std::forward<Service>(service), std::forward<Args>(args)...);
        } else {
            return async_for_asio<T, Token>(token, {}, std::forward<Service>(service),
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

    template <class Service, class T, class... Args>
    static void serve(Service& service, ticket<T>&& work, Args&&... args)
    {
        if (!work.stopped()) [[likely]] {
            service(std::move(work), std::forward<Args>(args)...);
        }
    }

    template <class Completion, class Handler, class Service, class... Args>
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
            Completion::start_on_loop(
                *this, std::forward<Handler>(handler), chosen,
                [own = std::forward<Service>(service),
                 ... kept = keep(std::forward<Args>(args))](auto&& work) mutable {
                    serve(own, std::forward<decltype(work)>(work), std::move(kept)...);
                });
        } else {
            detail::fatal("a start outside the proactor's thread copies its arguments, and these "
                          "cannot be copied; pass them with std::move");
        }
    }

    template <class T, class Token, class Service, class... Args>
    [[gnu::always_inline]] auto async_for_asio(std::remove_reference_t<Token>& token,
                                               const options& chosen, Service&& service,
                                               Args&&... args) const
    {
        using shape = detail::native_shape<T, Token>;
        return detail::initiate_checked<Token, typename shape::signature>(
            [this](auto handler, const options& kept, auto&& serving, auto&&... given) {
                using completion = detail::asio_completion<decltype(handler), shape>;
                detail::loop_thread::claim held;
                if (!state()->in_turn() && !driver_->thread().may_start_here(*state(), held))
                    [[unlikely]] {
                    move_start<completion>(std::move(handler), kept,
                                           std::forward<decltype(serving)>(serving),
                                           std::forward<decltype(given)>(given)...);
                    return;
                }
                // A named service is copied, as it is for every other kind of token.
                using given_as = decltype(serving);
                std::conditional_t<std::is_lvalue_reference_v<given_as>, std::decay_t<Service>,
                                   given_as>
                    own(std::forward<given_as>(serving));
                serve(own, completion::start(*this, driver_, std::move(handler), kept),
                      std::forward<decltype(given)>(given)...);
                detail::note_suspension<Token>(*state());
            },
            token, chosen, std::forward<Service>(service), std::forward<Args>(args)...);
    }

    std::shared_ptr<detail::asio_driver> driver_;
};

} // namespace act

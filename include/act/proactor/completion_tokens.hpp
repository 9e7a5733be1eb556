#pragma once

// Makes tags and `with` completion tokens for all of Asio's operations.

#include <act/asio.hpp>
#include <act/proactor/detail/ticket_handler.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(async_result.hpp)

#include <utility>

template <class Target, class... Args>
class act::asio::async_result<act::tag<Target>, void(Args...)> {
public:
    using return_type = act::token;

    template <class Initiation, class Tag, class... InitArgs>
    static act::token initiate(Initiation&& initiation, Tag&& tagged, InitArgs&&... init_args)
    {
        using value_type = typename act::detail::shape_of<Args...>::value_type;
        const act::initiator& loop = tagged.loop();
        const act::options chosen = tagged.options();
        act::ticket<value_type> work = loop.initiate<value_type>(std::forward<Tag>(tagged));
        const act::token issued = work.token();
        act::detail::start_asio_operation<Args...>(loop.driver(), std::move(work), chosen,
                                                   std::forward<Initiation>(initiation),
                                                   std::forward<InitArgs>(init_args)...);
        return issued;
    }
};

template <class Token, class... Args>
class act::asio::async_result<act::with_options<Token>, void(Args...)> {
    using shape = act::detail::shape_of<Args...>;

    template <class Initiation>
    struct wrapped_initiation {
        const act::initiator* loop;
        act::options options;
        Initiation initiation;

        using executor_type = act::initiator::executor_type;

        [[nodiscard]] executor_type get_executor() const noexcept { return loop->get_executor(); }

        template <class Handler, class... InitArgs>
        void operator()(Handler handler, InitArgs&&... init_args)
        {
            using completion = act::detail::asio_completion<Handler, shape>;
            act::detail::start_asio_operation<Args...>(
                loop->driver(),
                completion::start(*loop, loop->driver(), std::move(handler), options,
                                  act::terminal_or_partial),
                options, std::move(initiation), std::forward<InitArgs>(init_args)...);
            act::detail::note_suspension<Token>(*loop->state());
        }
    };

public:
    template <class Initiation, class... InitArgs>
    static auto initiate(Initiation&& initiation, act::with_options<Token> with,
                         InitArgs&&... init_args)
    {
        return act::detail::initiate_checked<Token, typename shape::signature>(
            wrapped_initiation<std::decay_t<Initiation>>{with.loop, with.options,
                                                         std::forward<Initiation>(initiation)},
            with.token, std::forward<InitArgs>(init_args)...);
    }
};

template <class Token, class... Args>
class act::asio::async_result<act::detail::as_tuple_t<act::with_options<Token>>, void(Args...)>
    : public act::detail::with_options_outermost<void(Args...)> {};

template <class Token, class... Args>
class act::asio::async_result<act::asio::redirect_error_t<act::with_options<Token>>, void(Args...)>
    : public act::detail::with_options_outermost<void(Args...)> {};

template <class Token, class Executor, class... Args>
class act::asio::async_result<act::asio::executor_binder<act::with_options<Token>, Executor>,
                              void(Args...)>
    : public act::detail::with_options_outermost<void(Args...)> {};

template <class Token, class Slot, class... Args>
class act::asio::async_result<act::asio::cancellation_slot_binder<act::with_options<Token>, Slot>,
                              void(Args...)>
    : public act::detail::with_options_outermost<void(Args...)> {};

template <class Target, class Executor, class... Args>
class act::asio::async_result<act::asio::executor_binder<act::tag<Target>, Executor>, void(Args...)>
    : public act::detail::bound_tag {};

template <class Target, class Slot, class... Args>
class act::asio::async_result<act::asio::cancellation_slot_binder<act::tag<Target>, Slot>,
                              void(Args...)> : public act::detail::bound_tag {};

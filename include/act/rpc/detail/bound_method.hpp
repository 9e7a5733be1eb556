#pragma once

// Turns a callable into a method: it reads the arguments, calls, and answers.

#include <act/asio.hpp>
#include <act/core/detail/item_size.hpp>
#include <act/rpc/detail/argument_reader.hpp>
#include <act/rpc/detail/coroutine_pool.hpp>
#include <act/rpc/detail/method_signature.hpp>
#include <act/rpc/detail/responder.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc::detail {

template <class Function, class Signature, bool TakesAnyParams>
class bound_method;

template <class Function, class Result, class... Params, bool TakesAnyParams>
class bound_method<Function, std::function<Result(Params...)>, TakesAnyParams> final
    : public method {
    static constexpr std::size_t tickets = ticket_count<Params...>;
    static constexpr std::size_t on_wire = wire_count<Params...>;
    static constexpr bool returns_awaitable = is_awaitable<Result>;

    using arguments = std::tuple<decltype(std::declval<argument_reader&>().next<Params>())...>;

public:
    explicit bound_method(Function function)
        : method{tickets == 0 && !returns_awaitable, returns_awaitable, TakesAnyParams},
          function_(std::move(function))
    {
        has_stream = (stream_param<Params> || ...);
        reads_stream = (reader_param<Params> || ...);
    }

    void invoke(responder& replies, request& call) override
    {
        if constexpr (returns_awaitable) {
            spawn<typename Result::value_type>(replies, call);
        } else {
            arguments given = read_arguments(call, replies.memory());
            if constexpr (tickets == 1) {
                if (std::apply([&](auto&... each) { return (begin(replies, call, each) && ...); },
                               given)) {
                    std::apply(function_, std::move(given));
                }
            } else if constexpr (std::is_void_v<Result>) {
                std::apply(function_, std::move(given));
                replies.reply(call.id, payload::of(responder::nil));
            } else {
                replies.reply(call.id, payload::of(std::apply(function_, std::move(given))));
            }
        }
    }

private:
    static arguments read_arguments(const request& call, arena& memory)
    {
        [[maybe_unused]] argument_reader in{call, memory, required_count<Params...>,
                                            TakesAnyParams ? argument_reader::any_number : on_wire};
        return arguments{in.next<Params>()...};
    }

    /// False if `argument` is the ticket, and its operation was refused.
    template <class Argument>
    static bool begin([[maybe_unused]] responder& replies, [[maybe_unused]] request& call,
                      [[maybe_unused]] Argument& argument)
    {
        if constexpr (ticket_param<Argument>) {
            argument = replies.begin<typename Argument::value_type>(call);
            return !argument.stopped();
        } else {
            return true;
        }
    }

    template <class T>
    void spawn(responder& replies, request& call)
    {
        ticket<T> work = replies.begin<T>(call);
        if (work.stopped()) {
            return;
        }
        if (!pool_) [[unlikely]] {
            pool_ = std::make_shared<coroutine_pool>(replies.loop(), replies.owner_destroyed());
        }
        pool_->start(replies.loop(), std::move(work), [&](any_ticket& kept) {
            return run<T>(shared_from_this(), call.source->share(), owned_request{call}, kept,
                          replies.last_begun());
        });
    }

    // The frame owns all that the method's own coroutine may refer to: the callable with its
    // captures, the request, and the arguments.
    template <class T>
    static asio::awaitable<void> run(std::shared_ptr<method> self, std::shared_ptr<protocol> source,
                                     owned_request copy, any_ticket& work, responder::begun counted)
    {
        std::optional<act::detail::stored_value<T>> result;
        {
            arena memory;
            counted.count_decoding(memory, copy.view(), work);
            arguments given = read_arguments(copy.view(), memory);
            memory.stop_counting();
            counted.add_decoded(memory.decoded_size(), work);
            Result body = std::apply(static_cast<bound_method&>(*self).function_, std::move(given));
            if constexpr (std::is_void_v<T>) {
                co_await std::move(body);
                result.emplace();
            } else {
                result.emplace(co_await std::move(body));
            }
        }
        static_cast<bound_method&>(*self).pool_->note_result(act::detail::bytes_outside(*result));
        // This may be another thread, and once the call is answered the loop may destroy the
        // server.
        self.reset();
        source.reset();
        ticket<T>::restore(std::move(work)).complete(std::move(*result));
    }

    Function function_;
    /// Only of a coroutine.
    std::shared_ptr<coroutine_pool> pool_;
};

template <bool TakesAnyParams, class Function>
std::shared_ptr<method> make_method([[maybe_unused]] Function function)
{
    static_assert(has_fixed_params<Function>,
                  "act: a method's parameters must have fixed types, so that they can be read");
    if constexpr (has_fixed_params<Function>) {
        using signature = signature_of<Function>;
        method_rules<signature, TakesAnyParams>::require();
        if constexpr (method_rules<signature, TakesAnyParams>::hold) {
            return std::make_shared<bound_method<Function, signature, TakesAnyParams>>(
                std::move(function));
        }
    }
    return nullptr;
}

} // namespace act::rpc::detail

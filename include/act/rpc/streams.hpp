#pragma once

#include <act/rpc/detail/call_params.hpp>
#include <act/rpc/detail/item_reader.hpp>
#include <act/rpc/detail/item_writer.hpp>
#include <act/rpc/method.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace act::rpc {

class peer;
struct request;

namespace detail {

class streaming_call;
struct outgoing_request;

/// The two ends of a call that streams, as its caller has them.
struct stream_ends {
    std::shared_ptr<item_reader> input;
    std::shared_ptr<item_writer> output;
    /// Cancels the call when its last copy goes.
    std::shared_ptr<streaming_call> call;
};

enum class streaming : std::uint8_t { from_server, from_client, both_ways };

/// Makes the call, with the deadline, the parent and the group of `opening`.
[[nodiscard]] stream_ends open_streams(const peer& to, any_ticket& opening,
                                       outgoing_request request, streaming direction);
/// `call` is null at a method.
void cancel_streams(streaming_call* call) noexcept;
/// A method's ends. They throw if the protocol cannot stream.
[[nodiscard]] std::shared_ptr<item_reader> open_input(const request& call);
[[nodiscard]] std::shared_ptr<item_writer> open_output(const request& call);

template <class End>
const std::shared_ptr<End>& open_end(const std::shared_ptr<End>& end) noexcept
{
    if (!end) [[unlikely]] {
        act::detail::fatal("this stream is empty: its call failed to start, or it was moved from");
    }
    return end; // NOLINT(bugprone-return-const-ref-from-parameter): it is always a member.
}

} // namespace detail

/// The items that the other end of a call writes. Copies share one stream. It belongs to the loop's
/// thread. At a caller, the call is cancelled once the last copy of its streams is destroyed.
template <class T>
class stream_reader {
public:
    using executor_type = initiator::executor_type;
    using item_type = T;

    /// It may only be assigned to.
    stream_reader() noexcept = default;

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return detail::open_end(input_)->loop().get_executor();
    }

    /// Signature: `void(std::error_code, std::optional<T>)`. It is empty once the stream has ended
    /// well. If the call fails, its error follows the items that came before. One read may be
    /// pending at a time. Cancellation: all types. A read that is cancelled or times out loses no
    /// item, and leaves the call running.
    template <class Token = default_token>
    auto async_next(Token&& token = {}) const
    {
        detail::require_receivable<T>();
        return detail::open_end(input_)
            ->loop()
            .template async<std::optional<T>, asio::cancellation_type::all>(
                std::forward<Token>(token), [input = input_](ticket<std::optional<T>> reading) {
                    input->next(std::move(reading), &deliver);
                });
    }

    /// At a caller, cancels the call and drops the unread items. Pending and later reads and writes
    /// end as `errc::cancelled`. In a method it does nothing.
    void cancel() const noexcept { detail::cancel_streams(call_.get()); }

    /// \cond
    static constexpr detail::streaming direction = detail::streaming::from_server;

    explicit stream_reader(const detail::stream_ends& ends) noexcept
        : input_{ends.input}, call_{ends.call}
    {
    }

    explicit stream_reader(const request& served) : input_{detail::open_input(served)} {}
    /// \endcond

private:
    static void deliver(const value_view* item, any_ticket& reading)
    {
        std::optional<T> next;
        if (item != nullptr) {
            next.emplace(item->as<T>());
        }
        ticket<std::optional<T>>::restore(std::move(reading)).complete(std::move(next));
    }

    std::shared_ptr<detail::item_reader> input_;
    std::shared_ptr<detail::streaming_call> call_;
};

/// Sends items to the other end of a call, in order. It is shared and owned as a `stream_reader`
/// is. A method's stream ends when its coroutine does.
template <class T>
class stream_writer {
public:
    using executor_type = initiator::executor_type;
    using item_type = T;

    /// It may only be assigned to.
    stream_writer() noexcept = default;

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return output()->loop().get_executor();
    }

    /// Signature: `void(std::error_code)`. It waits while the other end is behind, and completes
    /// once the item is queued to be sent. After the call has ended it fails, with the call's error
    /// if there was one. Cancellation: all types. A write that fails or is cancelled sends nothing.
    template <class Item = T, class Token = default_token>
    auto async_write(Item&& item, Token&& token = {}) const
    {
        detail::require_packable_later<T>();
        act::detail::require_await_safe<Token, Item>();
        constexpr bool fits = detail::fit_of<Item, T>() != detail::argument_fit::none &&
                              std::is_constructible_v<T, Item>;
        static_assert(fits, "act: this is not an item of that stream");
        if constexpr (fits) {
            using passed =
                std::conditional_t<std::is_same_v<std::remove_cvref_t<Item>, T>, Item&&, const T>;
            return output()->loop().template async<void, asio::cancellation_type::all>(
                std::forward<Token>(token),
                [output = output_](ticket<void> written, const T& sent) {
                    output->write(std::move(written), detail::payload::of(sent));
                },
                static_cast<passed>(std::forward<Item>(item)));
        }
    }

    /// As `stream_reader::cancel`.
    void cancel() const noexcept { detail::cancel_streams(call_.get()); }

    /// \cond
    explicit stream_writer(const detail::stream_ends& ends) noexcept
        : output_{ends.output}, call_{ends.call}
    {
    }

    explicit stream_writer(const request& served) : output_{detail::open_output(served)} {}
    /// \endcond

protected:
    [[nodiscard]] const std::shared_ptr<detail::item_writer>& output() const noexcept
    {
        return detail::open_end(output_);
    }

private:
    std::shared_ptr<detail::item_writer> output_;
    std::shared_ptr<detail::streaming_call> call_;
};

/// A caller's end of a method `Result(stream<T>, ...)`.
template <class T, class Result>
class upload : public stream_writer<T> {
public:
    upload() noexcept = default;

    /// Ends the stream after the writes that wait, and gives the method's result. It may be called
    /// after a write has failed, since a method can answer before it has read everything.
    ///
    /// Signature: `void(std::error_code, Result)`. Cancellation: terminal only. It ends the wait,
    /// and the call goes on for as long as this object does.
    template <class Token = default_token>
    auto async_finish(Token&& token = {}) const
    {
        detail::require_receivable<Result>();
        return this->output()->loop().template async<Result, terminal_only>(
            std::forward<Token>(token),
            [output = this->output(), input = input_](ticket<Result> reading) {
                output->finish();
                input->next(std::move(reading), &deliver);
            });
    }

    /// \cond
    static constexpr detail::streaming direction = detail::streaming::from_client;

    explicit upload(const detail::stream_ends& ends) noexcept
        : stream_writer<T>{ends}, input_{ends.input}
    {
    }
    /// \endcond

private:
    static void deliver(const value_view* result, any_ticket& reading)
    {
        if (result == nullptr) { // It was given before.
            std::move(reading).fail(detail::call_has_ended());
            return;
        }
        detail::arena memory;
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is one whole value.
        detail::typed_result_reader<Result>::instance.complete(result->bytes().data(), memory,
                                                               reading);
    }

    std::shared_ptr<detail::item_reader> input_;
};

/// A caller's end of a method `stream<Read>(stream<Written>, ...)`.
template <class Written, class Read>
class duplex : public stream_writer<Written>, public stream_reader<Read> {
public:
    using executor_type = initiator::executor_type;
    using stream_writer<Written>::cancel;
    using stream_writer<Written>::get_executor;

    duplex() noexcept = default;

    /// Tells the method that no item follows those that were written. Reading goes on.
    void finish() const { this->output()->finish(); }

    /// \cond
    static constexpr detail::streaming direction = detail::streaming::both_ways;

    explicit duplex(const detail::stream_ends& ends) noexcept
        : stream_writer<Written>{ends}, stream_reader<Read>{ends}
    {
    }
    /// \endcond
};

namespace detail {

template <class T>
concept caller_stream = std::same_as<decltype(T::direction), const streaming>;

template <class Signature>
inline constexpr bool declares_stream = false;

template <class Result, class... Args>
inline constexpr bool declares_stream<Result(Args...)> =
    (act::detail::instance_of<Result, stream> || ... || act::detail::instance_of<Args, stream>);

/// For the forms of call that have no way to give the caller its end.
template <class Signature>
constexpr void require_no_stream()
{
    static_assert(!declares_stream<Signature>, "act: a method that streams takes async_call");
}

/// A declared method as its caller sees it: the streams become its result.
template <class Signature>
struct called_as : std::type_identity<Signature> {};

template <class Read, class... Args>
struct called_as<stream<Read>(Args...)> : std::type_identity<stream_reader<Read>(Args...)> {};

template <class Result, class Written, class... Args>
struct called_as<Result(stream<Written>, Args...)>
    : std::type_identity<upload<Written, Result>(Args...)> {};

template <class Read, class Written, class... Args>
struct called_as<stream<Read>(stream<Written>, Args...)>
    : std::type_identity<duplex<Written, Read>(Args...)> {};

} // namespace detail
} // namespace act::rpc

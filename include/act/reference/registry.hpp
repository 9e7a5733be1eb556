#pragma once

#include <act/proactor/initiator.hpp>
#include <act/reference/reference.hpp>
#include <act/reference/registration.hpp>

#include <chrono>
#include <concepts>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace act {

struct registry_options {
    /// Where answers should be sent. The registry only carries it in each reference.
    std::string address = {};
    /// The first key seals, and all verify. With none, a random key dies with the registry.
    std::vector<std::string> keys = {};
    /// For an operation that has no deadline of its own or of its parent's.
    timeout default_expiry = std::chrono::hours{1};
    /// How many unexpired references from before a restart can be remembered as used.
    std::size_t max_remembered = std::size_t{1} << 20;
};

/// Named handler objects, and the sealed references that lead back to them.
///
/// It belongs to its loop's thread or strand, and no member runs a handler. Destroying it cancels
/// the operations that it sealed. Mistakes in setting up, such as a weak key, a name that is taken
/// or unknown, or a field that is too long, throw `std::invalid_argument`.
///
/// In the child of a `fork` it becomes another registry, as after a restart.
class registry {
public:
    using executor_type = initiator::executor_type;

    explicit registry(const initiator& loop, const registry_options& chosen = {});
    registry(const registry&) = delete;
    registry& operator=(const registry&) = delete;
    ~registry();

    [[nodiscard]] executor_type get_executor() const noexcept { return loop_.get_executor(); }

    /// Registers `handler(reference_event<T>)`, which may also take a plain `event<T>`.
    template <class T, std::invocable<reference_event<T>> Handler>
    registration add(std::string name, Handler handler)
    {
        static_assert(!std::ranges::enable_borrowed_range<T>,
                      "act: an object's result must own its bytes: use std::string or std::vector");
        return add(std::make_shared<detail::typed_object<T>>(std::move(name), std::move(handler)));
    }

    /// \cond
    template <class T, class Handler>
    registration add(const std::string& /*name*/, Handler /*handler*/)
        requires(!std::invocable<Handler, reference_event<T>>)
    {
        static_assert(detail::allowed<T, Handler>,
                      "act: an object that is added as <T> must take an act::reference_event<T>");
        return {};
    }
    /// \endcond

    /// A tag, for any operation, whose events go to the object `name` with `cookie`. If the
    /// operation's result is not of the object's type, the object gets `errc::bad_result`.
    [[nodiscard]] tag<detail::reference_handler>
    by_reference(std::string_view name, std::string cookie, const options& chosen = {}) const;

    /// Trades the ticket of an operation that was started `by_reference` for a reference, which
    /// expires at the operation's deadline. It is empty if the operation was refused or has ended.
    template <class T>
    [[nodiscard]] reference seal(ticket<T> work)
    {
        auto* const handler = loop_.reference_handler_of<detail::reference_handler>(work);
        return seal(std::move(work), handler, &detail::type_identity<T>);
    }

    /// Starts an operation by reference, and seals it.
    [[nodiscard]] reference issue(std::string_view name, std::string cookie,
                                  const options& chosen = {});

    /// Ends the operation behind a reference or its text, or says why not:
    /// - `bad_reference`: forged, altered, or sealed with a key that is not here;
    /// - `expired`;
    /// - `replayed`: genuine, but already answered or cancelled;
    /// - `unknown_object`, `bad_result` (a value that the object does not take), `overloaded` or
    ///   `shut_down`: genuine, and not used up by this attempt.
    template <class Value>
    [[nodiscard]] act::error complete(std::string_view text, Value value)
    {
        return answer(text, {.type = &detail::type_identity<Value>, .value = &value});
    }

    /// A literal is a `std::string`.
    [[nodiscard]] act::error complete(std::string_view text, const char* value);
    [[nodiscard]] act::error complete(std::string_view text);
    [[nodiscard]] act::error fail(std::string_view text, act::error error);

    /// The operation behind a reference that this registry issued, to cancel it or to be a parent.
    /// The null token for any other text.
    [[nodiscard]] token token_of(std::string_view text) const;

    /// For references sealed from now on.
    void set_address(std::string address);
    [[nodiscard]] const std::string& address() const noexcept;

    /// Seals with `key` from now on. The `keep` newest of the earlier keys still verify.
    void rotate(std::string_view key, std::size_t keep = 7);

    /// 256 random bits as text, to store and supply as a key.
    [[nodiscard]] static std::string make_key();

private:
    /// A value of some type, or else an error.
    struct outcome {
        const void* type = nullptr;
        void* value = nullptr;
        act::error error = {};
    };

    struct state;

    /// The state, made this process's own if a fork has copied it.
    state& own_state() const;

    registration add(std::shared_ptr<detail::named_object> object);
    detail::reference_handler handler_for(std::string_view name, std::string&& cookie) const;
    reference seal(any_ticket work, detail::reference_handler* handler, const void* type);
    std::optional<reference> open(std::string_view text) const;
    act::error answer(std::string_view text, outcome given);

    initiator loop_;
    std::unique_ptr<state> state_;
};

} // namespace act

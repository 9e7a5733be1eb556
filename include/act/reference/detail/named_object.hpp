#pragma once

#include <act/core/issuer.hpp>
#include <act/reference/reference_event.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace act::detail {

class named_object;

/// The handler of an operation that was started by reference: it finds the object, if that lives.
class reference_handler : public list_node<reference_handler> {
public:
    using finds_named_object = void;

    reference_handler(std::weak_ptr<named_object> to, std::string&& given) noexcept
        : object{std::move(to)}, cookie{std::move(given)}
    {
    }

    // Copies start unlinked, since only the handler in an operation's slot is put in a list.
    reference_handler(const reference_handler& other)
        : list_node{}, object{other.object}, cookie{other.cookie}
    {
    }

    reference_handler(reference_handler&& other) noexcept
        : object{std::move(other.object)},
          cookie{std::move(other.cookie)},
          maybe_replayed{other.maybe_replayed}
    {
    }

    template <class T>
    void operator()(event<T>&& done);

    std::weak_ptr<named_object> object;
    std::string cookie;
    bool maybe_replayed = false;
    /// The operation, once it is sealed.
    token sealed;
};

/// A registered object, without its result type.
class named_object {
public:
    /// Makes the object's result from a value of another type.
    struct conversion {
        const void* from;
        unique_function<std::shared_ptr<void>(void*)> convert;
    };

    struct started {
        any_ticket work;
        reference_handler* handler;
    };

    named_object(std::string given, const void* result) : name{std::move(given)}, type{result} {}
    virtual ~named_object() = default;

    /// Starts an operation of the object's result type.
    [[nodiscard]] virtual started start(const issuer& loop, reference_handler handler,
                                        const options& chosen) = 0;
    /// `value` points to the object's result type.
    [[nodiscard]] virtual bool complete(const issuer& loop, token target, void* value) = 0;
    virtual void report(token ended, act::error error, bool more, std::string cookie) = 0;

    const std::string name;
    const void* const type;
    std::vector<conversion> conversions;
    /// Operations that only a reference can complete.
    list<reference_handler> sealed;
};

template <class T>
class typed_object final : public named_object {
public:
    typed_object(std::string given, unique_function<void(reference_event<T>&&)> handler)
        : named_object{std::move(given), &type_identity<T>}, handler_{std::move(handler)}
    {
    }

    void deliver(event<T>&& done, std::string&& cookie, bool maybe_replayed)
    {
        handler_({std::move(done), std::move(cookie), maybe_replayed});
    }

    started start(const issuer& loop, reference_handler handler, const options& chosen) override
    {
        ticket<T> work = loop.start<T>(std::move(handler), chosen);
        work.default_label("reference ", name);
        auto* const stored = loop.reference_handler_of<reference_handler>(work);
        return {std::move(work), stored};
    }

    bool complete(const issuer& loop, token target, [[maybe_unused]] void* value) override
    {
        if constexpr (std::is_void_v<T>) {
            return loop.complete(target);
        } else {
            return loop.complete(target, std::move(*static_cast<T*>(value)));
        }
    }

    void report(token ended, act::error error, bool more, std::string cookie) override
    {
        deliver({.token = ended, .error = error, .more = more}, std::move(cookie), false);
    }

private:
    unique_function<void(reference_event<T>&&)> handler_;
};

template <class T>
void reference_handler::operator()(event<T>&& done)
{
    const std::shared_ptr<named_object> alive = object.lock();
    if (!alive) {
        return;
    }
    // Each move of a short string is a call to memcpy, so the last event takes the cookie directly.
    std::string copy;
    std::string& given = done.more ? (copy = cookie) : cookie;
    if (same_type(alive->type, &type_identity<T>)) {
        static_cast<typed_object<T>&>(*alive).deliver(std::move(done), std::move(given),
                                                      maybe_replayed);
    } else {
        alive->report(done.token, done.error ? done.error : errc::bad_result, done.more,
                      std::move(given));
    }
}

} // namespace act::detail

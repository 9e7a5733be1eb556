#pragma once

#include <act/reference/detail/named_object.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace act {

class registry;

namespace detail {
class directory;
}

/// Keeps an object registered under its name.
///
/// Once it is destroyed or reset, which the handler itself may do, the handler is never called
/// again, and the operations that were sealed for it are cancelled. Loop only.
class [[nodiscard]] registration {
public:
    registration() noexcept = default;
    registration(registration&&) noexcept = default;
    registration& operator=(registration&& other) noexcept;
    ~registration() { reset(); }

    explicit operator bool() const noexcept { return object_ != nullptr; }

    void reset() noexcept;

    /// Lets `registry.complete` take a `Source` for this object, such as a value off the wire.
    /// `convert(Source&&)` returns the object's result type, or throws to refuse the value.
    template <class Source, std::invocable<Source> Convert>
    void accept(Convert convert)
    {
        using result = std::invoke_result_t<Convert&, Source>;
        add_conversion(
            &detail::type_identity<result>,
            {&detail::type_identity<Source>,
             [convert = std::move(convert)](void* from) mutable -> std::shared_ptr<void> {
                 auto& source = *static_cast<Source*>(from);
                 if constexpr (std::is_void_v<result>) {
                     convert(std::move(source));
                     return std::make_shared<detail::no_value>();
                 } else {
                     return std::make_shared<result>(convert(std::move(source)));
                 }
             }});
    }

private:
    friend class registry;

    registration(std::weak_ptr<detail::directory> listed_in,
                 std::shared_ptr<detail::named_object> object) noexcept
        : directory_{std::move(listed_in)}, object_{std::move(object)}
    {
    }

    void add_conversion(const void* result, detail::named_object::conversion conversion);

    std::weak_ptr<detail::directory> directory_;
    std::shared_ptr<detail::named_object> object_;
};

} // namespace act

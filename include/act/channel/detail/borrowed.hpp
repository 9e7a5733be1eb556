#pragma once

#include <act/proactor/detail/signature.hpp>
#include <act/proactor/tags.hpp>

#include <type_traits>
#include <utility>

namespace act::detail {

/// An argument of an operation that has a plain callback. On the loop's thread it needs no copy. If
/// the operation is posted from another thread, the initiator copies it into a `Kept`.
/// `Given` is as a forwarding reference has it.
template <class Given, class Kept>
struct borrowed {
    explicit borrowed(Given&& given) noexcept : content{given} {}

    [[nodiscard]] Kept keep_for_later() const { return Kept(std::forward<Given>(content)); }

    Given& content;
};

template <class Token>
concept starts_with_callback = !starts_at_once<Token> && plain_callback<std::decay_t<Token>>;

/// The form of an argument that may hold views. Other tokens may start when those are gone.
template <class Token, class Given, class Kept>
using kept_for = std::conditional_t<starts_with_callback<Token>, borrowed<Given, Kept>, Kept>;

template <class T>
const T& content_of(const T& given) noexcept
{
    return given; // NOLINT(bugprone-return-const-ref-from-parameter): it is given only lvalues.
}

template <class Given, class Kept>
const auto& content_of(const borrowed<Given, Kept>& given) noexcept
{
    return given.content;
}

} // namespace act::detail

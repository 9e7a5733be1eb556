#pragma once

#include <act/channel/detail/borrowed.hpp>
#include <act/proactor/tags.hpp>
#include <act/rpc/detail/encoding/kept_text.hpp>
#include <act/rpc/detail/encoding/views.hpp>
#include <act/rpc/value.hpp>

#include <concepts>
#include <exception>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::rpc::detail {

template <class T>
constexpr bool is_self_contained();

template <class... Parts>
constexpr bool are_self_contained(type_list<Parts...> /*parts*/)
{
    return (is_self_contained<std::remove_cv_t<Parts>>() && ...);
}

/// Whether a copy of a `T` is known to refer to nothing else. Of a struct, that is not known.
template <class T>
constexpr bool is_self_contained()
{
    if constexpr (is_view<T>) {
        return false;
    } else if constexpr (standard_type<T>) {
        return are_self_contained(parts_of<T>{});
    } else {
        return std::is_enum_v<T> || std::same_as<T, value>;
    }
}

template <class Params, class Token>
concept may_dangle = !starts_at_once<Token> && !is_self_contained<std::remove_cvref_t<Params>>();

/// Params that were packed at once, for a call that starts when what they refer to may be gone.
class kept_params {
public:
    template <class Params>
    explicit kept_params(const Params& params)
    {
        try {
            pack_into(packed_, params);
        } catch (...) {
            failure_ = std::current_exception();
        }
    }

    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept for later.
    kept_params(const kept_params& other) : failure_{other.failure_}
    {
        packed_.append(other.packed_.view());
    }

    kept_params(kept_params&&) noexcept = default;
    kept_params& operator=(const kept_params&) = delete;
    ~kept_params() = default;

    /// An adaptor's exception is thrown here, where it fails the call as it does for any token.
    template <class Packer>
    void msgpack_pack(Packer& out) const
    {
        if (failure_) [[unlikely]] {
            std::rethrow_exception(failure_);
        }
        value_view::trust(packed_.view()).msgpack_pack(out);
    }

private:
    byte_buffer packed_;
    std::exception_ptr failure_;
};

template <class Params>
struct kept_form : std::type_identity<kept_params> {};

/// Short strings are the usual views, and a copy of those needs no allocation.
template <class... Parts>
    requires((std::same_as<Parts, std::string_view> || is_self_contained<Parts>()) && ...)
struct kept_form<std::tuple<Parts...>>
    : std::type_identity<std::tuple<
          std::conditional_t<std::same_as<Parts, std::string_view>, kept_text<64>, Parts>...>> {};

} // namespace act::rpc::detail

#pragma once

#include <act/rpc/detail/method_signature.hpp>
#include <act/rpc/detail/reader.hpp>
#include <act/rpc/request.hpp>

#include <limits>
#include <optional>
#include <string>
#include <type_traits>

namespace act::rpc::detail {

/// Reads the params of one call, and throws what the caller should be told if they do not fit.
class argument_reader {
public:
    /// `expected` is empty if any number will do.
    argument_reader(const request& call, arena& memory, std::optional<std::size_t> expected)
        : call_{call}, memory_{memory}, in_{call.params.bytes()}
    {
        const head params = in_.step();
        if (params.type != msgpack::type::ARRAY ||
            params.number != expected.value_or(params.number)) [[unlikely]] {
            throw_wrong_count(expected);
        }
    }

    /// A ticket is left empty: its operation starts only once the arguments have been read.
    template <class Param>
    decltype(auto) next()
    {
        using type = std::remove_cvref_t<Param>;
        if constexpr (request_param<Param>) {
            return (call_);
        } else if constexpr (ticket_param<Param>) {
            return type{};
        } else {
            const char* const argument = in_.position();
            ++count_;
            try {
                return read_as<type>(in_, memory_);
            } catch (const std::bad_cast&) {
                throw_wrong_type(argument, wanted<type>());
            }
        }
    }

private:
    template <class T>
    static std::string wanted()
    {
        if constexpr (std::same_as<T, bool>) {
            return "true or false";
        } else if constexpr (std::integral<T>) {
            return fmt::format("an integer from {} to {}", +std::numeric_limits<T>::min(),
                               +std::numeric_limits<T>::max());
        } else if constexpr (std::floating_point<T>) {
            return "a number";
        } else if constexpr (std::convertible_to<T, std::string_view>) {
            return "a string";
        } else {
            return "of another shape";
        }
    }

    [[noreturn]] void throw_wrong_count(std::optional<std::size_t> expected) const;
    [[noreturn]] void throw_wrong_type(const char* argument, std::string_view wanted) const;

    const request& call_;
    arena& memory_;
    reader in_;
    std::size_t count_ = 0;
};

} // namespace act::rpc::detail

#pragma once

#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/detail/method_signature.hpp>
#include <act/rpc/request.hpp>

#include <optional>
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
            ++count_;
            try {
                return read_as<type>(in_, memory_);
            } catch (const mismatch& wrong) {
                throw_wrong_type(wrong);
            }
        }
    }

private:
    [[noreturn]] void throw_wrong_count(std::optional<std::size_t> expected) const;
    [[noreturn]] void throw_wrong_type(const mismatch& wrong) const;

    const request& call_;
    arena& memory_;
    reader in_;
    std::size_t count_ = 0;
};

} // namespace act::rpc::detail
